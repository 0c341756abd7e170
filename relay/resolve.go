package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/bind"
	"github.com/riffle-graphql/riffle/internal/model"
)

// Condition narrows a connection. Cursors are bound to it, as they are to a @filter.
type Condition struct{ condition bind.Condition }

// Where tests a field of the rows, hidden or not, as @filter would. The values are the stored ones.
func Where(field string, op connection.Op, values ...connection.Value) Condition {
	return Condition{bind.Condition{Field: field, Op: op, Values: values}}
}

// WhereSQL is a condition in the source's own SQL, in which each ? binds one of the values, and ?? is a
// question mark. The text must not come from a client.
func WhereSQL(sql string, values ...connection.Value) Condition {
	clause := &connection.Clause{Values: values}
	for piece := range strings.SplitSeq(strings.ReplaceAll(sql, "??", "\x00"), "?") {
		clause.Text = append(clause.Text, strings.ReplaceAll(piece, "\x00", "?"))
	}
	return Condition{bind.Condition{SQL: clause}}
}

// Resolve answers the field whose resolver calls it: a connection, a relation, a @find, node or nodes.
// parent is the resolver's obj, or nil at the root.
//
// Return its results as they are, unread. Where it can, Resolve writes the reply straight from the rows and
// returns the zero T. To look at the rows, or to change them, call [Load].
func Resolve[T any](ctx context.Context, parent any, conditions ...Condition) (T, error) {
	return resolveAs[T](ctx, parent, resolving{direct: true}, conditions)
}

// Load is [Resolve] for a resolver that reads the result. The rows have all of their columns and cursors.
// The flags and the count cost a read each, so they are set only where the client selected them.
func Load[T any](ctx context.Context, parent any, conditions ...Condition) (T, error) {
	return resolveAs[T](ctx, parent, resolving{whole: true}, conditions)
}

type resolving struct {
	direct, whole bool
	own           additions
}

func unwrap(conditions []Condition) (own []bind.Condition) {
	for _, c := range conditions {
		own = append(own, c.condition)
	}
	return own
}

func resolveAs[T any](ctx context.Context, parent any, how resolving, conditions []Condition) (value T, _ error) {
	r, err := responseOf(ctx)
	if err != nil {
		return value, err
	}
	fc := graphql.GetFieldContext(ctx)
	c, _ := ctx.Value(callKey{}).(*call)
	switch {
	case fc == nil:
		return value, r.present(ctx, errors.New("only a resolver can call relay.Resolve or relay.Load"))
	case c == nil || c.context != fc:
		return value, r.present(ctx, fmt.Errorf("%s.%s is not Riffle's to resolve; give it @paginate, @relation or @find", fc.Object, fc.Field.Name))
	case len(conditions) > 0 && c.field.Role != model.Paginate:
		return value, r.present(ctx, fmt.Errorf("conditions narrow a connection, and %s is not one", c.field.Path()))
	}
	how.own.conditions = unwrap(conditions)
	if how.own.arguments, err = r.changedArguments(c); err != nil {
		return value, r.present(ctx, err)
	}
	if c.written, err = r.resolve(ctx, c.field, reflect.ValueOf(parent), how, reflect.ValueOf(&value).Elem()); err != nil {
		var zero T
		return zero, r.present(ctx, err)
	}
	return value, nil
}

// resolve loads the current field. It returns the field's JSON, or else puts its value into a Go variable.
func (r *response) resolve(ctx context.Context, f *model.Field, parent reflect.Value, how resolving, into reflect.Value) (graphql.Marshaler, error) {
	fc := graphql.GetFieldContext(ctx)
	s := &step{selected: selected{Field: fc.Field.Field, set: fc.Field.Selections}, typ: f.Definition.Type, field: f}
	// A directive around the field sees its value, so it gets the whole of it.
	watched := isDirected(s.Field) || slices.ContainsFunc(r.fields[f.Path()].Directives, r.mayRead)
	strict := how.whole
	how.direct, how.whole = how.direct && r.direct && !watched, how.whole || !r.direct || watched

	var e *entry
	var links *pageLinks
	if len(f.Slots) > 0 {
		e = r.nested(ctx, f, s.selected, parent, how)
	} else {
		g := r.newBinding(ctx)
		if e = g.enter(f, s.selected, entering{how.whole, how.own, r.reachable}); e.err == nil {
			e.err = g.spend(e.cost())
		}
		if e.err == nil {
			if r.onlyConnection(fc) {
				links = r.wantLinks(e.reads)
			}
			r.readAll(ctx, e.reads, how.direct && e.plain())
		}
	}
	switch {
	case e.err != nil:
		return nil, e.err
	case s.typ.Elem == nil && e.items[0].result().err != nil:
		return nil, e.items[0].result().err
	}
	links.register(ctx)
	if how.direct && e.plain() {
		return r.write(ctx, s, e)
	}
	return nil, (&filler{response: r, strict: strict}).entry(ctx, s, e, into)
}

// onlyConnection reports whether a field is the one connection at the root of a query that asks for links.
func (r *response) onlyConnection(fc *graphql.FieldContext) bool {
	root := r.model.Query
	if r.operation.Extensions[linksKey] != true || len(fc.Path()) > 1 || fc.Object != root.Name {
		return false
	}
	return !slices.ContainsFunc(graphql.CollectFields(r.operation, r.operation.Operation.SelectionSet, nil), func(other graphql.CollectedField) bool {
		f := root.Field(other.Name)
		return other.Alias != fc.Field.Alias && f != nil && f.Role == model.Paginate
	})
}

type rawJSON []byte

func (j rawJSON) MarshalGQL(w io.Writer) { _, _ = w.Write(j) } // gqlgen writes to a buffer

// write takes the direct path. gqlgen propagates graphql.Null, and only that, from a non-null field.
func (r *response) write(ctx context.Context, s *step, e *entry) (graphql.Marshaler, error) {
	w := &writer{request: r.request, ctx: ctx}
	root := len(s.field.Slots) == 0
	if root {
		w.out = make([]byte, 0, r.document.replySize())
	}
	ok := w.entry(s, e)
	if r.written.Add(int64(len(w.out))) > int64(r.config.MaxReply) {
		return nil, w.tooLarge()
	}
	for _, err := range w.errors {
		err.Path = append(graphql.GetPath(ctx), err.Path...)
		graphql.AddError(ctx, err)
	}
	if !ok || string(w.out) == "null" {
		return graphql.Null, nil
	}
	if root {
		r.document.lastReply.Store(int64(len(w.out)))
	}
	return rawJSON(w.out), nil
}
