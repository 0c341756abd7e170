package relay_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/memory"
)

// replay gives its first answer to a call again, so that the memory source's scans and sorts are not measured.
// It tells calls apart just well enough for one query that is repeated.
type replay struct {
	*memory.Source
	answers sync.Map
}

func (s *replay) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	type call struct {
		table        string
		reads, limit int
	}
	key := call{reads[0].Query.Table, len(reads), reads[0].Limit}
	if rows, ok := s.answers.Load(key); ok {
		return rows.([]connection.Rows), nil
	}
	rows, err := s.Source.Fetch(ctx, reads)
	s.answers.Store(key, rows)
	return rows, err
}

// BenchmarkPage runs a query from the executor's cache to the bytes of its data, without HTTP.
func BenchmarkPage(b *testing.B) {
	for _, c := range []struct{ name, query string }{
		{"plain", `{ posts(first: 50) { edges { cursor node { id createdAt title score status } } pageInfo { hasNextPage endCursor } } }`},
		{"merged", `{ feed(first: 50) { edges { cursor node { __typename id createdAt } } pageInfo { hasNextPage endCursor } } }`},
		{"relation", `{ posts(first: 50) { edges { cursor node { id title editor { handle } } } pageInfo { hasNextPage endCursor } } }`},
		{"nested", `{ authors(first: 5) { nodes { handle feed(first: 10) { edges { cursor node { id createdAt } } pageInfo { hasNextPage } } } } }`},
	} {
		for _, w := range ways {
			b.Run(fmt.Sprint(c.name, "/", w.name), func(b *testing.B) {
				sources := map[string]connection.Source{}
				for name, tables := range testapp.Tables(false) {
					sources[name] = &replay{Source: newSpy(b, tables...).Source}
				}
				s, params := w.start(setup{config: relay.Config{Sources: sources}}, b), &graphql.RawParams{Query: c.query}
				want := setup{}.standalone(b).run(b.Context(), params)
				b.ReportAllocs()
				for b.Loop() {
					if r := s.run(b.Context(), params); r.Errors != nil || len(r.Data) != len(want.Data) {
						b.Fatalf("%v: %s", r.Errors, r.Data)
					}
				}
			})
		}
	}
}
