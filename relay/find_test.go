package relay_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/internal/testing/testapp/graph"
	"github.com/riffle-graphql/riffle/relay"
)

// The bubble's clock stands still until every resolver waits, so the outcome does not depend on the machine.
func TestConcurrentFindsAreReadTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handles := make([]string, 8)
		findAll := func(ctx context.Context) (*graph.NoteConnection, error) {
			var resolvers sync.WaitGroup
			for i := range handles {
				resolvers.Go(func() {
					author, err := relay.FindByKey[graph.Author](ctx, i+1)
					handles[i] = fmt.Sprint(err)
					if author != nil {
						handles[i] = author.Handle
					}
				})
			}
			resolvers.Wait()
			// A later call is read afresh, so that a mutation finds what it has written.
			_, err := relay.Find[graph.Author](ctx, connection.IntValue(1))
			return nil, err
		}
		s := setup{resolver: testapp.Resolver{Edited: findAll}}.direct(t)
		s.ask(t, `{ edited { totalCount } }`).is(t, `{"edited": null}`)
		equal(t, handles, []string{"a1", "a2", "a3", "a4", "a5", "a6", "<nil>", "<nil>"})
		var reads []int
		for _, call := range s.main.take() {
			reads = append(reads, len(call))
		}
		equal(t, reads, []int{8, 1})
	})
}
