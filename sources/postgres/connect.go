package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Connect opens a connection to the source's database, outside its pool and free to write. The caller closes it.
func (s *Source) Connect(ctx context.Context) (*pgx.Conn, error) {
	return pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
}
