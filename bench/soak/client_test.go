package soak

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
)

// tally counts events by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name]++
	return t.counts[name]
}

func (t *tally) count(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[name]
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "%9d %s\n", t.counts[name], name)
	}
	return text.String()
}

const served = "replies without errors"

// judge counts a reply. It fails the run if there is none, if it is wrong, or if an error lacks one of the codes.
func (t *tally) judge(b *testing.B, reply *systemtest.Reply, err error, codes ...string) {
	if err == nil {
		for _, e := range reply.Errors {
			code := e.Extensions.Code
			if !slices.Contains(codes, code) || code == "SOURCE_UNAVAILABLE" && len(e.Extensions.Sources) == 0 ||
				code == "RATE_LIMITED" && reply.Header.Get("Retry-After") == "" {
				err = fmt.Errorf("an unexpected error: %+v", e)
			}
		}
	}
	switch {
	case err != nil:
		if t.add("FAULTS") <= 10 {
			b.Error(err)
		}
	case reply.Errors == nil:
		t.add(served)
	default:
		t.add(reply.Code())
	}
}

// client sends one request after another: two pages of its walk for each other query.
func (s *site) client(ctx context.Context, b *testing.B, number int, t *tally) {
	random := rand.New(rand.NewPCG(1, uint64(number)))
	var w *systemtest.Walk
	for turn := 0; ctx.Err() == nil; turn++ {
		step, replica := s.steps.Load(), s.steady
		if number%2 == 0 {
			replica = s.pair[turn%2].Load()
		}
		if w == nil {
			customer, size := 1+random.IntN(customers), 5+random.IntN(20)
			if random.IntN(10) == 0 {
				customer, size = 0, 50+random.IntN(51)
			}
			w = s.shop.Walk(customer, size, random.IntN(2) == 0, random.IntN(2) == 0)
		}
		var reply *systemtest.Reply
		var err error
		codes := []string{"SOURCE_UNAVAILABLE"}
		if random.IntN(3) > 0 {
			if reply, err = w.Step(b.Context(), replica.Client); err == nil && reply.Errors == nil {
				s.cursors[number].Store(step)
			}
		} else {
			q := s.question(random)
			reply, err = q.ask(b.Context(), replica)
			codes = append(codes, q.refusal)
		}
		t.judge(b, reply, err, slices.DeleteFunc(codes, func(code string) bool { return code == "" })...)
		switch {
		case err != nil:
			w = nil
		case reply.Code() == "SOURCE_UNAVAILABLE":
			time.Sleep(100 * time.Millisecond)
		case w.Done:
			if t.add("walks finished"); w.Partial > 0 {
				t.add("walks finished with partial pages")
			}
			w = nil
		}
	}
}

// question is a query with a check of its data, or with the code that must refuse it.
type question struct {
	query     string
	variables systemtest.Variables
	right     func(*systemtest.Node) bool
	refusal   string
}

func (q question) ask(ctx context.Context, s *systemtest.Server) (*systemtest.Reply, error) {
	reply, err := s.Post(ctx, q.query, q.variables)
	if err == nil && reply.Errors == nil && (q.right == nil || !q.right(&reply.Data)) {
		err = errors.New("a wrong answer to " + q.query)
	}
	return reply, err
}

func (s *site) question(random *rand.Rand) question {
	n := 1 + random.IntN(rowsPerTable)
	switch random.IntN(12) {
	case 0:
		return question{query: `{ feed(after: "bm90IGEgY3Vyc29y") { nodes { id } } }`, refusal: "CURSOR_INVALID"}
	case 1:
		return question{query: "{ feed(first: 101) { nodes { id } } }", refusal: "PAGE_TOO_LARGE"}
	case 2:
		return s.nested(5)
	case 3, 4, 5:
		return question{
			query:     "query($id: ID!) { node(id: $id) { ... on Order { number customer { number } } } }",
			variables: systemtest.Variables{"id": base64.RawURLEncoding.EncodeToString(fmt.Append(nil, "Order:", n))},
			right:     func(d *systemtest.Node) bool { return d.Node.Number == n && d.Node.Customer.Number == n%customers+1 },
		}
	case 6, 7:
		return question{
			query:     "query($n: Int!) { node: customer(number: $n) { list: feed { totalCount } } }",
			variables: systemtest.Variables{"n": 1 + n%customers},
			right:     func(d *systemtest.Node) bool { return d.Node.List.TotalCount == 3*rowsPerTable/customers },
		}
	}
	// A document that is new each time keeps the caches turning over.
	return question{
		query: fmt.Sprintf("query Q%d { list: orders(first: 20) { edges { cursor node { number customer { number } } } } }", random.Uint64()),
		right: func(d *systemtest.Node) bool {
			last := d.List.Edges[19].Node
			return last.Customer.Number == last.Number%customers+1
		},
	}
}

// nested asks for the latest activity of the first few customers.
func (s *site) nested(parents int) question {
	return question{
		query: fmt.Sprintf("{ list: customers(first: %d) { edges { node { list: feed(first: 10) { edges { node { __typename number } } } } } } }", parents),
		right: func(d *systemtest.Node) bool {
			return len(d.List.Edges) == parents && slices.Equal(d.List.Edges[parents-1].Node.List.Names(), s.shop.Feed(parents)[:10])
		},
	}
}
