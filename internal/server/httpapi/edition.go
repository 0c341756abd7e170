package httpapi

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"

	"github.com/riffle-graphql/riffle/internal/server/documents"
	"github.com/riffle-graphql/riffle/internal/server/graphiql"
)

// API is all that changes when the schema is loaded again. Ready and Examples are as in [Options].
type API struct {
	Schema   graphql.ExecutableSchema
	Ready    func(ctx context.Context) error
	Examples []graphiql.Example
}

// edition is an API with all that depends on its schema. A request keeps to the one that it began with.
type edition struct {
	API
	documents *documents.Store
	exec      *executor.Executor
	// tenure ends when the next edition takes its place.
	tenure context.Context
	retire context.CancelFunc
}

// Replace serves another API, and reads the allow-list again. Requests that are running finish on the old one, and
// subscriptions move over. If it fails, nothing has changed. Calls must not overlap.
func (s *Server) Replace(api API) error {
	old := s.transport.current.Load()
	store, err := old.documents.Successor(api.Schema.Schema(), s.config)
	if err != nil {
		return err
	}
	s.transport.publish(api, store)
	old.retire()
	return nil
}

func (t *transport) publish(api API, store *documents.Store) {
	e := &edition{API: api, documents: store, exec: executor.New(api.Schema)}
	e.tenure, e.retire = context.WithCancel(context.Background())
	e.exec.SetQueryCache(preparedDocument{})
	e.exec.SetRecoverFunc(func(ctx context.Context, cause any) error { return t.recovered(ctx, cause) })
	if t.Config.HTTP.Introspection {
		e.exec.Use(extension.Introspection{})
	}
	for _, added := range t.Extensions {
		e.exec.Use(added)
	}
	t.current.Store(e)
}

func (s *Server) ready(ctx context.Context) error {
	if check := s.transport.current.Load().Ready; check != nil {
		return check(ctx)
	}
	return nil
}

func (s *Server) graphiQL() graphiql.Settings {
	return graphiql.Settings{Examples: s.transport.current.Load().Examples, Explain: s.config.HTTP.Explain, Watch: s.config.Watch}
}
