package sqlite

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
)

// Caveats implements [connection.Reviewer].
func (e engine) Caveats(ctx context.Context, tables []string) ([]connection.Caveat, error) {
	return e.omitted(ctx, tables)
}
