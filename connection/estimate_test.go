package connection_test

import (
	"context"
	"errors"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
)

// guesser has a number of rows, and gives an estimate of its own for them.
type guesser struct {
	rows  int
	guess connection.Value
	// fails makes its estimates fail, and undeclared keeps it from offering any.
	fails, undeclared bool
	asked             int
}

func (g *guesser) Capabilities() (connection.Source, []connection.Capability) {
	if g.undeclared {
		return g, nil
	}
	return g, []connection.Capability{connection.CanEstimate}
}

func (g *guesser) Fetch(_ context.Context, reads []connection.Read) ([]connection.Rows, error) {
	answers := make([]connection.Rows, len(reads))
	for i, read := range reads {
		if !read.Estimate {
			answers[i].Len = min(g.rows, read.Limit)
			continue
		}
		g.asked++
		if g.fails {
			return nil, errors.New("no statistics")
		}
		answers[i].Estimate = g.guess
	}
	return answers, nil
}

func TestEstimatesAreSummedOverAMerge(t *testing.T) {
	n, null := connection.IntValue, connection.Value{}
	keys, err := connection.NewKeys([]string{"a key for tests, of 32 characters or more"}, 0)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		a, b  guesser
		want  connection.Value
		asked int
	}{
		"under the cap":                {guesser{rows: 4}, guesser{rows: 6}, null, 0},
		"over it only together":        {guesser{rows: 7}, guesser{rows: 8, undeclared: true}, n(15), 0},
		"one table over it":            {guesser{rows: 4}, guesser{rows: 50, guess: n(60)}, n(64), 1},
		"both over it":                 {guesser{rows: 20, guess: n(30)}, guesser{rows: 50, guess: n(60)}, n(90), 2},
		"a guess below what was seen":  {guesser{}, guesser{rows: 50, guess: n(1)}, n(11), 1},
		"a source that cannot tell":    {guesser{rows: 20}, guesser{rows: 50, guess: n(60)}, null, 2},
		"a source that does not offer": {guesser{rows: 20, undeclared: true}, guesser{rows: 4}, null, 0},
		"a source that fails":          {guesser{rows: 20, fails: true}, guesser{rows: 4}, null, 1},
	} {
		query := &connection.Query{Table: "items", Order: []connection.Key{{Column: connection.Column{Name: "id"}}}}
		list, err := connection.NewListing("items", nil, []connection.Part{
			{Type: "A", SourceName: "a", Source: &c.a, Query: query}, {Type: "B", SourceName: "b", Source: &c.b, Query: query},
		})
		if err != nil {
			t.Fatal(err)
		}
		page := list.Pages(t.Context(), &connection.Request{
			Keys: keys, Limits: connection.Limits{CountCap: 10}, Want: connection.Want{Count: true, Estimate: true},
		})[0]
		if asked := c.a.asked + c.b.asked; page.Err != nil || page.Estimate != c.want || page.Count != 10 || asked != c.asked {
			t.Errorf("%s: estimate %v and count %d after %d guesses, %v; want %v and 10 after %d", name, page.Estimate, page.Count, asked, page.Err, c.want, c.asked)
		}
	}
}
