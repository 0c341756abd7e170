package remote

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/compose"
)

// The reasons for which plain reads may succeed where a read has failed.
var (
	errTooLarge = errors.New("the read is too large for one request")
	errFeature  = errors.New("the service does not have a feature that the read needs")
)

// Fetch implements [connection.Source]. It makes as few requests as the service allows, in parallel.
//
// A filter that the service turns out not to take, or that is too large for a request, is made up from plain reads.
func (s *Source) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	answers, err := s.fetch(ctx, reads)
	if err == nil {
		return answers, nil
	}
	// A service that has been rolled back refuses the op of a feature as it does any unknown op.
	status, isStatus := errors.AsType[*statusError](err)
	refused := isStatus && status.status == http.StatusBadRequest
	switch {
	case errors.Is(err, errTooLarge):
		return compose.Fetch(ctx, featureless{s}, reads, func(*connection.Query) bool { return true })
	case errors.Is(err, errFeature), refused && slices.ContainsFunc(reads, func(r connection.Read) bool { return usesFeatures(r.Query) }):
		return compose.Fetch(ctx, featureless{s}, reads, usesFeatures)
	default:
		return nil, err
	}
}

func usesFeatures(q *connection.Query) bool { return len(featuresAmong(q.Needs())) > 0 }

// featureless is a [Source] that declares no capabilities, and has nothing to fall back on.
type featureless struct{ source *Source }

func (f featureless) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	return f.source.fetch(ctx, reads)
}
