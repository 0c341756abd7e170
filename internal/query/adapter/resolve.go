package adapter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/buffer"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Ask is what a resolver asks of Riffle.
type Ask struct {
	// Parent is the object that the field belongs to. It is not valid at the root.
	Parent     reflect.Value
	Conditions []connection.Predicate
	Mode       Mode
	// Into is the Go variable that takes the field's value. On the direct path it stays as it is.
	Into reflect.Value
}

// Resolve answers the field whose resolver calls it. Its errors are fit for clients.
func Resolve(ctx context.Context, ask Ask) error {
	r, done, err := responseOf(ctx)
	if err != nil {
		return err
	}
	defer done()
	fc := graphql.GetFieldContext(ctx)
	c, _ := ctx.Value(callKey{}).(*call)
	switch {
	case fc == nil:
		err = errors.New("only a resolver can call relay.Resolve or relay.Load")
	case c == nil || c.context != fc:
		err = fmt.Errorf("%s.%s is not Riffle's to resolve; give it @paginate, @relation or @find", fc.Object, fc.Field.Name)
	case c.field.Role == model.Subscribe: // it runs the resolver of its connection, to hear what that asks
		c.asked = &listAsk{ask, execute.ClaimsOf(ctx)}
	case len(ask.Conditions) > 0 && c.field.Role != model.Paginate:
		err = fmt.Errorf("conditions narrow a connection, and %s is not one", c.field.Path())
	default:
		err = r.resolve(ctx, c, ask)
	}
	return r.present(ctx, err)
}

// fieldLoad is a field to load, as the client selected it and the application changed it.
type fieldLoad struct {
	field     *model.Field
	selection plan.Selection
	mode      Mode
	overrides execute.Overrides
}

// resolve loads a call's field. It puts the field's JSON in c.written, or else its value in ask.Into.
func (r *response) resolve(ctx context.Context, c *call, ask Ask) error {
	c.written = nil
	arguments, err := r.changedArguments(c)
	if err != nil {
		return err
	}
	load := fieldLoad{
		field:     c.field,
		selection: plan.Selection{Syntax: c.context.Field.Field, Set: c.context.Field.Selections},
		mode:      r.modeOf(c, ask.Mode),
		overrides: execute.Overrides{Conditions: ask.Conditions, Arguments: arguments},
	}
	var resolved *execute.Resolution
	var via path
	if len(c.field.Slots) > 0 {
		resolved, via, err = r.loadNested(ctx, load, ask.Parent)
	} else {
		resolved, via, err = r.loadRoot(ctx, load)
	}
	if err != nil {
		return err
	}

	f := &plan.Field{Selection: load.selection, Type: c.field.Definition.Type, Model: c.field}
	if !c.field.TakesIDs() && resolved.At(0).Err != nil {
		return resolved.At(0).Err
	}
	// A scalar always goes through its Go type, since the application may have a marshaler of its own for it.
	if via == viaStructs || c.field.Role == model.Expression {
		return filler{r, load.mode}.field(ctx, f, resolved, ask.Into)
	}
	room, reused := new(bytes.Buffer), r.isWrittenOnce(c)
	if reused {
		room = buffer.Get()
	}
	text, err := r.request.WriteField(ctx, f, resolved, room)
	switch {
	case err != nil:
		return err
	case text == nil:
		c.written = graphql.Null // gqlgen spreads this null, and no other, from a non-null field
	case reused:
		c.written = &borrowedJSON{text, room}
	default:
		c.written = rawJSON(text)
	}
	return nil
}

// loadRoot loads a field that starts from no row.
func (r *response) loadRoot(ctx context.Context, load fieldLoad) (*execute.Resolution, path, error) {
	binder := r.request.NewBinder(ctx)
	resolved := binder.Root(load.field, load.selection, execute.RootOptions{
		Columns:   load.mode.columns(),
		Overrides: load.overrides,
		Reachable: r.extension.isNode,
	})
	if resolved.Err != nil {
		return nil, viaStructs, resolved.Err
	}
	batches, err := binder.Admit(resolved)
	if err != nil {
		return nil, viaStructs, err
	}
	var links *execute.PageLinks
	if r.request.AsksForLinks() && r.isOnlyConnection(graphql.GetFieldContext(ctx)) {
		links = r.request.WantLinks(batches)
	}
	via := load.mode.path(resolved.NeedsGo())
	r.request.LoadAll(ctx, batches, via.timing())
	links.Register(ctx)
	return resolved, via, nil
}

// isOnlyConnection reports whether a field is at the root of a query that has no other connection there.
func (r *response) isOnlyConnection(fc *graphql.FieldContext) bool {
	root, op := r.extension.service.Model.Query, r.request.Operation
	if len(fc.Path()) > 1 || fc.Object != root.Name {
		return false
	}
	return !slices.ContainsFunc(graphql.CollectFields(op, op.Operation.SelectionSet, nil), func(other graphql.CollectedField) bool {
		f := root.Field(other.Name)
		return other.Alias != fc.Field.Alias && f != nil && f.Role == model.Paginate
	})
}

type rawJSON []byte

func (j rawJSON) MarshalGQL(w io.Writer) { _, _ = w.Write(j) } // gqlgen writes to a buffer

// isWrittenOnce reports whether a field is the only one of a query, and only the generated code sees its JSON.
// Middleware might keep that, and write it again.
func (r *response) isWrittenOnce(c *call) bool {
	op := r.request.Operation
	if op.Operation.Operation != ast.Query || len(op.Operation.SelectionSet) > 1 || r.middleware != noMiddleware || hasRootMiddleware(op) {
		return false
	}
	only, isField := op.Operation.SelectionSet[0].(*ast.Field)
	return isField && only == c.context.Field.Field
}

// borrowedJSON is [rawJSON] in a buffer, which it gives back once it has been written. A page's JSON is a
// quarter of all that its request would otherwise allocate.
type borrowedJSON struct {
	text rawJSON
	room *bytes.Buffer
}

func (j *borrowedJSON) MarshalGQL(w io.Writer) {
	text, room := j.text, j.room
	*j = borrowedJSON{}
	text.MarshalGQL(w)
	buffer.Put(room)
}
