package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Connect opens a connection to the source's database, outside its pool and free to write. The caller closes it.
func (s *Source) Connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	if err := s.pool.setSearchPath(ctx, conn.PgConn(), forSession); err != nil {
		_ = conn.Close(ctx) // the first error says more
		return nil, err
	}
	return conn, nil
}
