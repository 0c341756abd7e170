package systemtest

import (
	"slices"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestMain(m *testing.M) { Main(m) }

var feedSources = []string{"orders", "refunds", "disputes"}

// unhurried is for tests in which nothing hangs, so that a busy machine cannot fail them.
var unhurried = []string{"--source-timeout", "1m", "--request-timeout", "90s"}

const firstPage = "{ list: feed(first: 30) { edges { node { __typename number note } } } }"

func newShop(t *testing.T) *Shop { return NewShop(t, testdb.Postgres(t), 120, 3) }

// blames reports whether a reply failed because of a source.
func blames(reply *Reply, source string) bool {
	return reply.Code() == "SOURCE_UNAVAILABLE" && slices.Contains(reply.Errors[0].Extensions.Sources, source)
}

// awaitWhole waits until the feed has all of its sources.
func awaitWhole(t *testing.T, s *Server) {
	t.Helper()
	Eventually(t, "the feed is whole", func() bool { return s.Ask(t, firstPage, nil).Errors == nil })
}

// persist takes a step, and again for as long as a source is unavailable, as a client would.
func persist(t *testing.T, s *Server, w *Walk) (page *Page) {
	t.Helper()
	Eventually(t, "a page comes", func() bool {
		reply, err := w.Step(t.Context(), s.Client)
		Must(t, err)
		if page = reply.Data.List; reply.Errors != nil && reply.Code() != "SOURCE_UNAVAILABLE" {
			t.Fatalf("%+v", reply.Errors)
		}
		return reply.Errors == nil
	})
	return page
}

func TestAWalkNoticesWrongPages(t *testing.T) {
	page := func(more bool, numbers ...int) *Page {
		p := &Page{}
		p.PageInfo.HasNextPage, p.Edges = more, slices.Grow(p.Edges, len(numbers))[:len(numbers)]
		for i, n := range numbers {
			p.Edges[i].Node = Node{Type: "Order", Number: n, Note: Note(n)}
		}
		return p
	}
	for fault, second := range map[string]*Page{
		"": page(false, 3, 4), "lost": page(false, 4), "repeated": page(true, 2, 3), "order": page(false, 4, 3), "short": page(true, 3),
	} {
		w := &Walk{Size: 2, Want: []string{"Order 1", "Order 2", "Order 3", "Order 4"}}
		Must(t, w.take(page(true, 1, 2)))
		if err := w.take(second); (err == nil) != (fault == "") {
			t.Errorf("the fault %q gave %v", fault, err)
		}
	}
}
