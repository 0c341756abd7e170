package relay

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/layout"
	"github.com/riffle-graphql/riffle/internal/model"
)

// loadStubs makes rows of another subgraph's entity, whose key is all that Riffle knows of it.
func (v *level) loadStubs(parents []connection.Parent, results []result) {
	m := v.target.Members[0]
	v.parts = []layout.Part{layout.Given(m.Type, "", m.Match)}
	for i, parent := range parents {
		v.rows = append(v.rows, connection.Edge{Row: slices.Clone(parent.Equal)})
		results[i] = result{level: v, first: i}
	}
	// A gateway sends a number in an ID as text. Cursors are bound to the key, so it must be one value by either way.
	for _, f := range m.Type.Fields {
		if f.Role != model.Column || f.Scalar.Format != model.ID && f.Scalar.Format != model.String {
			continue
		}
		at := slices.Index(m.Match, f.Slots[0])
		for _, e := range v.rows {
			if at >= 0 && !e.Row[at].IsNull() {
				e.Row[at] = connection.TextValue(e.Row[at].String())
			}
		}
	}
}
