package adapter

import (
	"slices"

	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/plan"
)

// Mode says who looks at a field's value, and so how it is served.
type Mode uint8

const (
	// Unread is for a value that only gqlgen's generated code sees. Riffle reads the selected columns, and
	// writes the JSON itself unless something below needs the application's code.
	Unread Mode = iota
	// Observed is for a value that middleware or a directive may look at. Riffle fills structs with every column.
	Observed
	// Read is for a value that the resolver itself reads. It is like Observed, but a stored value that a
	// struct cannot take fails the whole call, since the resolver would take it for a zero.
	Read
)

// modeOf works out the mode of a call from the one that its resolver asked for.
func (r *response) modeOf(c *call, asked Mode) Mode {
	e := r.extension
	readsValue := func(directive string) bool { return !slices.Contains(e.options.Gates, directive) }
	switch {
	case asked != Unread:
		return asked
	case r.middleware != noMiddleware && !e.options.SkipFieldMiddleware:
		return Observed
	case plan.HasDirective(c.context.Field.Field):
		return Observed
	case slices.ContainsFunc(e.goFields[c.field.Path()].Directives, readsValue):
		return Observed
	}
	return Unread
}

func (m Mode) columns() plan.Columns {
	if m == Unread {
		return plan.SelectedColumns
	}
	return plan.AllColumns
}

// path is the way by which rows reach the reply.
type path uint8

const (
	viaStructs path = iota
	direct
)

func (m Mode) path(needsGo bool) path {
	if m == Unread && !needsGo {
		return direct
	}
	return viaStructs
}

// timing says when to load the levels below. Only on the direct path is each of them sure to be needed as planned.
func (p path) timing() execute.Timing {
	if p == direct {
		return execute.Eager
	}
	return execute.OnDemand
}
