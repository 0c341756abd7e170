package sqlsource

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
)

// Caveats implements [connection.Reviewer], by asking the engine if that is one.
func (s *Source) Caveats(ctx context.Context, tables []string) ([]connection.Caveat, error) {
	if reviewer, ok := s.engine.(connection.Reviewer); ok {
		return reviewer.Caveats(ctx, tables)
	}
	return nil, nil
}
