package live

import (
	"maps"
	"slices"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

func (e *Event) opening() []byte { return []byte(`{"` + e.step.Syntax.Alias + `":`) }

// write puts the event's JSON together from the snapshot's pieces, and reports whether all could be had.
func (e *Event) write() bool {
	e.Data = append(e.opening(), '{')
	ok := true
	for i, f := range e.step.Page.Fields {
		if i > 0 {
			e.Data = append(e.Data, ',')
		}
		e.Data = append(e.Data, f.Key...)
		pieces, name := e.snapshot.written.Fields[i], ast.PathName(f.Syntax.Alias)
		switch f.Syntax.Name {
		case "page":
			ok = e.writePiece(pieces[0], name) && ok
		case "added":
			ok = e.writeEdges(pieces, e.Added, name) && ok
		case "changed":
			ok = e.writeEdges(pieces, e.Changed, name) && ok
		case "order":
			e.writeIDs(e.Order())
		case "removed":
			e.writeIDs(e.Removed)
		case "reset":
			e.Data = strconv.AppendBool(e.Data, e.Reset)
		default:
			e.Data = append(e.Data, f.TypeName...)
		}
	}
	e.Data = append(e.Data, "}}"...)
	if !ok {
		e.writeNull()
	}
	return ok
}

func (e *Event) writePiece(p execute.Piece, path ...ast.PathElement) bool {
	e.Data = append(e.Data, p.JSON...)
	for _, err := range p.Errors {
		e.addError(err, path...)
	}
	return len(p.JSON) > 0
}

func (e *Event) writeEdges(pieces []execute.Piece, edges []int, name ast.PathName) bool {
	ok := true
	e.Data = append(e.Data, '[')
	for i, edge := range edges {
		if i > 0 {
			e.Data = append(e.Data, ',')
		}
		ok = e.writePiece(pieces[edge], name, ast.PathIndex(i)) && ok
	}
	e.Data = append(e.Data, ']')
	return ok
}

func (e *Event) writeIDs(ids []string) {
	e.Data = append(e.Data, '[')
	for i, id := range ids {
		if i > 0 {
			e.Data = append(e.Data, ',')
		}
		e.Data = scalar.AppendString(e.Data, id)
	}
	e.Data = append(e.Data, ']')
}

// fail makes the event the failure of the whole field.
func (e *Event) fail(err *gqlerror.Error) {
	e.addError(err)
	at := e.step.Syntax.Position
	e.Errors[0].Locations = []gqlerror.Location{{Line: at.Line, Column: at.Column}}
	e.writeNull()
}

// writeNull replaces the field by null. Only that of a nested list may be null itself.
func (e *Event) writeNull() {
	e.Data = []byte("null")
	if e.step.Parent != nil {
		e.Data = append(e.opening(), "null}"...)
	}
}

// addError copies an error that subscribers share, since an error presenter may change it.
func (e *Event) addError(shared *gqlerror.Error, path ...ast.PathElement) {
	err := *shared
	err.Path = slices.Concat(ast.Path{ast.PathName(e.step.Syntax.Alias)}, path, shared.Path)
	err.Extensions = maps.Clone(shared.Extensions)
	e.Errors = append(e.Errors, &err)
}
