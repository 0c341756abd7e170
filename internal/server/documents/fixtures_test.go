package documents

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/internal/server/config"
)

const sdl = `
scalar JSON
type Query { node(id: ID): Node  order: Order  orders(first: Int, ids: [Int!], filter: Filter, raw: JSON, note: String): [Order!] }
input Filter { min: Int  max: Int  and: [Filter!] }
interface Node { id: ID!  parent: Node  label(size: Int): String }
type Order implements Node { id: ID!  parent: Node  label(size: Int): String  total: Int  order: Order  note: String }
type Refund implements Node { id: ID!  parent: Node  label(size: Int): String  total: Int  order: Order  note: String }
`

var schema = gqlparser.MustLoadSchema(&ast.Source{Input: sdl})

func newStore(t testing.TB, change func(*config.Config)) *Store {
	t.Helper()
	c := config.Default()
	if change != nil {
		change(c)
	}
	s, err := NewStore(schema, c)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// uncached makes every Get do the whole work.
func uncached(c *config.Config) { c.Limits.QueryCache = 0 }

// numbered repeats a text n times, with # as 0, 1, … and + as the number after it.
func numbered(n int, text string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "+", fmt.Sprint(i+1)).Replace(text) + " ")
	}
	return b.String()
}

func nested(n int, opening, middle, closing string) string {
	return strings.Repeat(opening, n) + middle + strings.Repeat(closing, n)
}

// expect checks that there are no errors, or that the first holds want in its code or message.
func expect(t *testing.T, errs gqlerror.List, want string) {
	t.Helper()
	got := ""
	if len(errs) > 0 {
		got = fmt.Sprint(errs[0].Extensions["code"], ": ", errs[0].Message)
	}
	if (want == "") != (got == "") || !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
