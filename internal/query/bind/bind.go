// Package bind turns a field's arguments and the caller's claims into a request for the engine.
// Every way of reading rows goes through it, so that restrictions hold on all of them.
package bind

import (
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// Binder binds for one caller.
type Binder struct {
	Schema *model.Schema
	IDs    globalid.Codec
	Claims map[string]any
	// Consulted, if set, is given each claim that is looked up, under the name that it is asked for by.
	Consulted map[string]any
	// Identity is the same caller, as the sources that have a session see them.
	Identity *caller.Identity
	// Sources holds the guarded sources. What they can do decides how a filter reaches related rows.
	Sources map[string]connection.Source
	// Unrestricted lifts @restrict, for an operator who asks for that.
	Unrestricted bool

	// trial is true inside a [Trial].
	trial bool
	// Account, if set, is charged for the arguments. Inputs, if set, shares the large ones between fields.
	Account *budget.Account
	Inputs  *Inputs
}

// Page is what the arguments of a connection ask for.
type Page struct {
	// Sort is an index into the connection's Sorts.
	Sort       int
	Descending bool
	// Request lacks Want, Keys and Parents, and the Narrow that comes from Narrowed.
	Request  connection.Request
	Narrowed Narrowed
	// Via is set if the connection follows paths from its parents.
	Via *Via
	// Shown holds the claims that change what fields show, but neither the rows nor their order.
	Shown []connection.Criterion
	// HidesRows is true if the list leaves out rows that no filter of the caller's could bring back.
	HidesRows bool
	// InputBytes is the size of the arguments, counting a value each time that it is used.
	InputBytes int
}

var (
	intScalar    = &model.Scalar{Name: "Int", Format: model.Int}
	boolScalar   = &model.Scalar{Name: "Boolean", Format: model.Boolean}
	stringScalar = &model.Scalar{Name: "String", Format: model.String}
)

// conditionSize is about what one condition on one table takes, without its values.
const conditionSize = 256

// reader reads the arguments of one field, and keeps the first mistake.
type reader struct {
	*Binder
	field      *model.Field
	args       Arguments
	err        error
	inputBytes int
}

// value reads the argument at a path.
func (r *reader) value(s *model.Scalar, path ...string) connection.Value {
	return r.read(s, r.args.at(r.Schema.Public, r.field.Definition, path...), path)
}

func (r *reader) read(s *model.Scalar, input any, path []string) connection.Value {
	return r.readWithItems(s, input, path).value
}

func (r *reader) readWithItems(s *model.Scalar, input any, path []string) parsedInput {
	parsed := r.parse(s, input)
	if parsed.err != nil {
		r.fail(r.Account.Err())
		r.refuse(path, parsed.err.Error())
		return parsedInput{}
	}
	return parsed
}

func (r *reader) text(path ...string) string {
	if v := r.value(stringScalar, path...); !v.IsNull() {
		return v.String()
	}
	return ""
}

func (r *reader) refuse(path []string, reason string) {
	r.fail(connection.Errorf(connection.BadUserInput, "%s: %s", strings.Join(path, "."), reason))
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// size leaves out a default in the schema, which the connection has as its default size.
func (r *reader) size(name string) *int {
	if r.args[name] == nil {
		return nil
	}
	return new(int(r.value(intScalar, name).Int()))
}

// Page binds the arguments of a connection, and an application's own conditions.
func (b *Binder) Page(f *model.Field, args Arguments, own []connection.Predicate) (Page, error) {
	r, c := &reader{Binder: b, field: f, args: args}, f.Connection
	var p Page
	p.Sort, p.Descending = r.order()
	p.Request = connection.Request{Limits: c.Limits, Paging: connection.Paging{
		First: r.size("first"), Last: r.size("last"), After: r.text("after"), Before: r.text("before"),
		AllowPartial: c.Partial && r.value(boolScalar, "allowPartial").Bool(),
		Pinned:       c.Pin != "" && r.value(boolScalar, "pinned").Bool(),
	}}
	if c.Limits.MaxSkip > 0 {
		p.Request.Skip = int(r.value(intScalar, "skip").Int())
	}
	if c.Seek {
		p.Request.Seek = r.seek(c.Sorts[p.Sort])
	}
	if c.Around && p.Request.After == "" && p.Request.Before == "" {
		p.Request.Around = r.around()
	}
	filters := filterReader{reader: r}
	filter := filters.input(c.Input, args)
	if r.err != nil {
		return p, r.err
	}
	// Each table gets its own copy of the conditions, and a digest packs their values.
	tables := 0
	for range f.Target.Parts() {
		tables++
	}
	if err := b.Account.Charge(filters.conditions*tables*conditionSize + 3*r.inputBytes); err != nil {
		return p, err
	}
	defer b.Account.Release(3 * r.inputBytes)
	n := narrower{reader: r, target: f.Target, used: usage{claims: filters.claims}}
	for _, condition := range own {
		if _, err := predicate.Rewrite(condition, n.checkOwn); err != nil {
			return p, err
		}
		filter = predicate.All(filter, condition)
	}
	n.filter(filter)
	n.where(c.Where)
	n.restrict()
	n.substitute(c.Sorts[p.Sort].Keys)
	n.substituteEdges(c.EdgeFields)
	p.Via = n.via(f)
	p.HidesRows = len(own) > 0 || n.hidesRows()
	p.Narrowed, p.Shown = n.narrowed(), n.shown
	p.Request.Filter, p.Request.Viewer = n.used.arguments, n.used.claims
	p.InputBytes = r.inputBytes
	return p, r.err
}

func (r *reader) order() (sort int, descending bool) {
	c := r.field.Connection
	if name := r.enum(c.SortPath); name != "" {
		sort = slices.IndexFunc(c.Sorts, func(s *model.Sort) bool { return s.Name == name })
	}
	if name := r.enum(c.DirectionPath); name != "" {
		return sort, strings.HasPrefix(strings.ToUpper(name), "DESC")
	}
	return sort, c.Descending
}

// enum returns the name of the enum value at a path, or "".
func (r *reader) enum(path []string) string {
	name := r.text(path...)
	if name == "" {
		return ""
	}
	types := r.Schema.Public.Types
	def := types[r.field.Definition.Arguments.ForName(path[0]).Type.Name()]
	for _, field := range path[1:] {
		def = types[def.Fields.ForName(field).Type.Name()]
	}
	if def.EnumValues.ForName(name) == nil {
		r.refuse(path, name+" is not a value of "+def.Name+"; mind its case")
		return ""
	}
	return name
}

// seek reads text as a value of the leading sort key. A date will do for a time.
func (r *reader) seek(sort *model.Sort) connection.Value {
	text := r.text("seek")
	if text == "" {
		return connection.Value{}
	}
	s := sort.Keys[0].Scalar
	if s.Format == model.Enum {
		return r.value(s, "seek")
	}
	v, ok := connection.TextValue(text).Convert(s.Kind)
	if !ok {
		_, err := connection.Parse(s.Kind, text)
		r.refuse([]string{"seek"}, err.Error())
	}
	return v
}

// Lookup returns what a caller's look-up adds to the query of each table: its restrictions, and its derived columns.
func (b *Binder) Lookup(target *model.Target) (Narrowed, error) {
	n := narrower{reader: &reader{Binder: b}, target: target}
	n.restrict()
	n.substitute(nil)
	return n.narrowed(), n.err
}

// Find returns what a @find field looks for. If no row can match, its values are NULL.
func (b *Binder) Find(f *model.Field, args Arguments) (connection.Parent, error) {
	r := &reader{Binder: b, field: f, args: args}
	var parent connection.Parent
	for _, by := range f.By {
		switch {
		case by.Claim != "":
			v, ok := scalar.Plain(b.claim(by.Claim))
			if !ok {
				return parent, caller.MissingClaim(by.Claim)
			}
			parent.Equal = append(parent.Equal, v)
		case by.Scalar != nil:
			v := r.value(by.Scalar, by.Argument)
			r.checkBase64(v, f.Target, by.Argument, []string{by.Argument})
			parent.Equal = append(parent.Equal, v)
		default:
			t := f.Target.Members[0].Type
			key := make([]connection.Value, len(t.Key))
			if text := r.value(idScalar, by.Argument); !text.IsNull() {
				if of, row, err := b.Row(text.String()); err != nil {
					r.refuse([]string{by.Argument}, err.Error())
				} else if of == t {
					key, parent.Shard = row.Equal, row.Shard
				}
			}
			parent.Equal = append(parent.Equal, key...)
		}
	}
	return parent, r.err
}
