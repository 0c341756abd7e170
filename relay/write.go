package relay

import (
	"context"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/model"
	"github.com/riffle-graphql/riffle/internal/scalar"
)

// maxErrors bounds the work of a reply in which every row fails.
const maxErrors = 1000

// writer writes JSON straight from rows.
//
// Each method that returns a bool reports whether it wrote a value. If not, it has recorded an error, and
// the nearest caller whose type is nullable takes back what was written and puts null there. The paths
// of errors are built on the way out, so that a reply without any pays nothing for them.
type writer struct {
	*request
	ctx    context.Context
	out    []byte
	errors gqlerror.List
}

func (w *writer) fail(s *step, err error) bool {
	if len(w.errors) < maxErrors {
		e := w.present(w.ctx, err)
		e.Locations = []gqlerror.Location{{Line: s.Position.Line, Column: s.Position.Column}}
		w.errors = append(w.errors, e)
	}
	return false
}

// mark is the state of a writer before a value.
type mark struct{ bytes, errors int }

func (w *writer) mark() mark { return mark{len(w.out), len(w.errors)} }

// settle finishes a value of type t that has been written or has failed.
func (w *writer) settle(m mark, t *ast.Type, ok bool) bool {
	if ok || t.NonNull {
		return ok
	}
	w.out = append(w.out[:m.bytes], "null"...)
	return true
}

func (w *writer) prefix(m mark, element ast.PathElement) {
	for _, e := range w.errors[m.errors:] {
		e.Path = append(ast.Path{element}, e.Path...)
	}
}

// full reports whether the reply has passed its limit. Writing then winds down, and all of it is dropped.
func (w *writer) full() bool { return len(w.out) > w.config.MaxReply }

func (w *writer) tooLarge() error {
	return connection.Errorf(connection.QueryTooCostly, "the reply is over %d bytes (max-reply); ask for fewer rows or fields", w.config.MaxReply)
}

func (w *writer) object(shape *shape, value func(i int, s *step) bool) bool {
	sound := true
	w.out = append(w.out, '{')
	for i := range shape.steps {
		if w.full() {
			return true
		}
		if i > 0 {
			w.out = append(w.out, ',')
		}
		s := &shape.steps[i]
		if w.out = append(w.out, s.key...); s.op == opTypeName {
			w.out = append(w.out, s.text...)
			continue
		}
		m := w.mark()
		if ok := value(i, s); !ok && !w.full() {
			sound = w.settle(m, s.typ, ok) && sound
		}
		if len(w.errors) > m.errors {
			w.prefix(m, ast.PathName(s.Alias))
		}
	}
	w.out = append(w.out, '}')
	return sound || w.full()
}

func (w *writer) list(n int, item *ast.Type, value func(i int) bool) bool {
	sound := true
	w.out = append(w.out, '[')
	for i := 0; i < n && !w.full(); i++ {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		m := w.mark()
		if ok := value(i); !ok && !w.full() {
			sound = w.settle(m, item, ok) && sound
		}
		if len(w.errors) > m.errors {
			w.prefix(m, ast.PathIndex(i))
		}
	}
	w.out = append(w.out, ']')
	return sound || w.full()
}

func (w *writer) null(s *step, t *ast.Type) bool {
	if t.NonNull {
		return w.fail(s, connection.Errorf(connection.Internal, "%v", scalar.ErrNull))
	}
	w.out = append(w.out, "null"...)
	return true
}

// entry writes a field whose reads are done.
func (w *writer) entry(s *step, e *entry) bool {
	switch {
	case e.err != nil:
		return w.fail(s, e.err)
	case s.typ.Elem == nil:
		return w.result(s, s.typ, e.items[0].result())
	}
	return w.list(len(e.items), s.typ.Elem, func(i int) bool { return w.result(s, s.typ.Elem, e.items[i].result()) })
}

func (w *writer) result(s *step, t *ast.Type, r *result) bool {
	switch {
	case r.err != nil:
		return w.fail(s, r.err)
	case r.page != nil:
		return w.page(r.level.page, r, 0)
	case r.first < 0 && t.NonNull:
		return w.fail(s, noRow(s.field))
	case r.first < 0:
		return w.null(s, t)
	}
	v := r.level
	return w.row(v.members[v.parts[v.rows[r.first].Part].Member].shape, v, r.first)
}

// page writes a connection, its PageInfo, or one of its edges.
func (w *writer) page(shape *shape, r *result, edge int) bool {
	p, v := r.page, r.level
	node := func(s *step, i int) bool { return w.row(s.shapes[v.parts[p.Edges[i].Part].Member], v, r.first+i) }
	return w.object(shape, func(_ int, s *step) bool {
		switch s.op {
		case opEdges:
			return w.list(len(p.Edges), s.typ.Elem, func(i int) bool { return w.page(s.shape, r, i) })
		case opNodes:
			return w.list(len(p.Edges), s.typ.Elem, func(i int) bool { return node(s, i) })
		case opNode:
			return node(s, edge)
		case opPageInfo:
			return w.page(s.shape, r, 0)
		case opCursor:
			return w.cursor(s, p, edge)
		case opStartCursor:
			return w.cursor(s, p, 0)
		case opEndCursor:
			return w.cursor(s, p, len(p.Edges)-1)
		case opMissing:
			return w.list(len(p.Missing), s.typ.Elem, func(i int) bool {
				w.out = scalar.AppendString(w.out, p.Missing[i])
				return true
			})
		case opTotalCount:
			w.out = strconv.AppendInt(w.out, int64(p.Count), 10)
		case opPageSize:
			w.out = strconv.AppendInt(w.out, int64(p.Size), 10)
		default:
			w.out = strconv.AppendBool(w.out, s.op == opCapped && p.Capped || s.op == opHasNext && p.HasNext || s.op == opHasPrevious && p.HasPrevious)
		}
		return true
	})
}

// cursor writes an empty string for an empty page whose schema does not allow null, as gqlgen would.
func (w *writer) cursor(s *step, p *connection.Page, i int) bool {
	if len(p.Edges) == 0 && !s.typ.NonNull {
		return w.null(s, s.typ)
	}
	if w.out = append(w.out, '"'); len(p.Edges) > 0 {
		var err error
		if w.out, err = p.AppendCursor(w.out, i); err != nil {
			return w.fail(s, err)
		}
	}
	w.out = append(w.out, '"')
	return true
}

func (w *writer) row(shape *shape, v *level, index int) bool {
	row, part := v.rows[index].Row, &v.parts[v.rows[index].Part]
	return w.object(shape, func(_ int, s *step) bool {
		switch s.op {
		case opColumn:
			return w.column(s, s.field, row[part.Cells[s.field.Slots[0]]])
		case opID:
			w.out = scalar.AppendString(w.out, w.config.IDs.Encode(part.ID(row)))
			return true
		default:
			return w.result(s, s.typ, w.below(w.ctx, v, s.child, index, true))
		}
	})
}

func (w *writer) column(s *step, f *model.Field, v connection.Value) bool {
	var err error
	if w.out, err = scalar.Append(w.out, f.Scalar, s.typ, v); err != nil {
		return w.fail(s, unfit(f.Path(), err))
	}
	return true
}
