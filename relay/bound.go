package relay

import (
	"context"
	"maps"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/bind"
	"github.com/riffle-graphql/riffle/internal/layout"
)

// relationCost is the price of a relation to one row, in rows of a page. Its look-ups overlap and have no
// cursors, but were they free, aliases could multiply them without limit.
const relationCost = 0.1

// request is the state of one operation.
type request struct {
	*service
	operation *graphql.OperationContext
	document  *document
	switches  string

	mu    sync.Mutex
	spent float64
}

func (s *service) newRequest(op *graphql.OperationContext, d *document) *request {
	return &request{service: s, operation: op, document: d, switches: switchesOf(d, op)}
}

// bound is a link with one request's arguments and claims.
type bound struct {
	*link
	layout   *layout.Layout
	request  connection.Request
	claims   map[string]any
	children []*bound
	// cost is the most rows that it and its children can hold for one parent.
	cost float64
	// err fails the field wherever it is reached.
	err error
}

// binding binds a link and those below it.
type binding struct {
	*request
	binder bind.Binder
	known  map[*link]*bound // fragments let many paths lead to one link
	// refusal is the first mistake that it met.
	refusal error
}

// newBinding reads the claims each time: an application may add them as late as a directive.
func (r *request) newBinding(ctx context.Context) *binding {
	claims, _ := ctx.Value(claimsKey{}).(map[string]any)
	return &binding{request: r, binder: bind.Binder{Schema: r.model, IDs: r.config.IDs, Claims: claims}}
}

// additions are what an application's code adds to a field as the client wrote it.
type additions struct {
	conditions []bind.Condition
	// arguments replace the client's.
	arguments bind.Arguments
}

func (a additions) none() bool { return a.conditions == nil && a.arguments == nil }

func (g *binding) arguments(field *ast.Field, own additions) bind.Arguments {
	args := bind.ArgumentsOf(field, g.operation.Variables)
	if args == nil {
		return own.arguments
	}
	maps.Copy(args, own.arguments)
	return args
}

func (g *binding) bind(l *link, own additions) *bound {
	b := &bound{link: l, claims: g.binder.Claims}
	rows, order := 1, 0
	if l.field == nil {
		b.request.Narrow, b.err = g.binder.Lookup(l.target)
	} else {
		var page bind.Page
		page, b.err = g.binder.Page(l.field, g.arguments(l.Field, own), own.conditions)
		b.request, order = page.Request, orderOf(page)
		b.request.Want, b.request.Keys = l.want, g.keys
	}
	if b.err == nil && l.field != nil {
		var passed int
		rows, passed, b.err = b.request.Limits.Size(b.request.Paging)
		b.cost = float64(max(passed, 1))
	} else {
		b.cost = relationCost
	}
	if b.err == nil && len(l.target.Members[0].Type.Tables) > 0 {
		b.layout, b.err = l.layouts[order]()
	}
	if b.err != nil {
		if g.refusal == nil {
			g.refusal = b.err
		}
		return b
	}
	b.cost += float64(rows) * g.bindChildren(b)
	return b
}

func orderOf(p bind.Page) int {
	if p.Descending {
		return 2*p.Sort + 1
	}
	return 2 * p.Sort
}

// bindChildren returns their cost for one row, which is of only one type.
func (g *binding) bindChildren(b *bound) (most float64) {
	if len(b.link.children) == 0 {
		return 0
	}
	if g.known == nil {
		g.known = map[*link]*bound{}
	}
	b.children = make([]*bound, len(b.link.children))
	for i, child := range b.link.children {
		if g.known[child] == nil {
			g.known[child] = g.bind(child, additions{})
		}
		b.children[i] = g.known[child]
	}
	for _, m := range b.members {
		sum := 0.0
		for _, s := range m.starts {
			sum += b.children[s.child].cost
		}
		most = max(most, sum)
	}
	return most
}

// spend adds to the request's cost. A mistake in an argument is the better thing to hear of.
func (g *binding) spend(cost float64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch g.spent += cost; {
	case g.spent <= float64(g.config.MaxCost):
		return nil
	case g.refusal != nil:
		return g.refusal
	}
	return connection.Errorf(connection.QueryTooCostly,
		"the query could read %.0f rows, and the most is %d (max-cost); ask for smaller pages, or nest fewer", g.spent, g.config.MaxCost)
}
