package catalog

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// input is an argument of a field, or a field of an input type.
type input struct {
	// owner is the field or the input type that has it.
	owner        string
	name         string
	typ          *ast.Type
	defaultValue *ast.Value
	directives   ast.DirectiveList
	at           *ast.Position
}

func argumentInputs(f *model.Field) (inputs []input) {
	for _, arg := range f.Definition.Arguments {
		inputs = append(inputs, input{f.Path(), arg.Name, arg.Type, arg.DefaultValue, arg.Directives, arg.Position})
	}
	return inputs
}

func fieldInputs(def *ast.Definition) (inputs []input) {
	for _, f := range def.Fields {
		inputs = append(inputs, input{def.Name, f.Name, f.Type, f.DefaultValue, f.Directives, f.Position})
	}
	return inputs
}

// addFilters reads a connection's filters from those of its arguments that are not for paging.
func (b *builder) addFilters(c *model.Connection, target *model.Target, arguments []input) {
	c.Input = &model.FilterInput{Target: target, Values: argumentsRead(c.Where)}
	for _, sort := range c.Sorts {
		for _, key := range sort.Keys {
			if derived := key.Derived[target.Members[0].Type]; derived != nil {
				c.Input.Values = append(c.Input.Values, argumentsRead(derived.SQL)...)
			}
		}
	}
	b.readFilters(c.Input, arguments, nil)
	c.Filters = ownTests(c.Input, map[*model.FilterInput]bool{})
	c.Arguments = slices.Concat(c.Input.Values, namesOf(c.Input.Filters, func(f *model.Filter) string { return f.Name }))
}

// ownTests lists the filters at and below an input that test a field of the row itself.
func ownTests(in *model.FilterInput, seen map[*model.FilterInput]bool) (tests []*model.Filter) {
	seen[in] = true
	for _, f := range in.Filters {
		switch {
		case len(f.Steps) > 0 || f.OfLink:
		case f.Kind == model.Test:
			tests = append(tests, f)
		case f.Input != nil && !seen[f.Input]:
			tests = append(tests, ownTests(f.Input, seen)...)
		}
	}
	return tests
}

// readFilters fills in an input from its arguments or fields. groups lists the input types that lead to it
// with no @filter in between.
func (b *builder) readFilters(into *model.FilterInput, inputs []input, groups []string) {
	var unread []input
	for _, in := range inputs {
		var filter *model.Filter
		if u, ok := find(in.directives, "filter"); ok {
			filter = b.filter(u, in, inputs, into.Target)
		} else if b.isGroup(in, groups) {
			filter = b.group(in, into.Target, groups)
		} else {
			unread = append(unread, in)
		}
		if filter != nil {
			filter.Name = in.name
			filter.Default = in.defaultValue
			filter.Position = in.at
			into.Filters = append(into.Filters, filter)
			into.Values = append(into.Values, argumentsRead(filter.SQL)...)
		}
	}
	for _, in := range unread {
		reported := !b.isDefined(in.typ.Name()) || b.dropped[in.owner]
		if !reported && !b.Application && !slices.Contains(into.Values, in.name) {
			b.add(in.at, "nothing reads %s; give it @filter, or remove it", in.name)
		}
	}
}

// isGroup reports whether an input with no @filter is a holder of filters. An argument's input type is taken
// for one even if it has none, so that the mistake is reported at each of its fields.
func (b *builder) isGroup(in input, groups []string) bool {
	def := b.defs[in.typ.NamedType]
	isArgument := strings.Contains(in.owner, ".")
	return b.holdsFilters(in.typ) || isArgument && len(groups) == 0 && def != nil && def.Kind == ast.InputObject
}

func (b *builder) group(in input, target *model.Target, groups []string) *model.Filter {
	switch {
	case in.typ.Elem != nil:
		b.add(in.at, "%s is a list of filters, and nothing says how they combine; give it @filter(op: AND) or @filter(op: OR)", in.name)
	case slices.Contains(groups, in.typ.Name()):
		b.add(in.at, "%s holds filters within themselves, and nothing says how they combine; give it @filter(op: NOT), or remove it", in.name)
	default:
		return &model.Filter{Kind: model.Group, Input: b.filterInput(in.typ.Name(), target, groups)}
	}
	return nil
}

// inputKey identifies an input type as a filter of some rows.
type inputKey struct{ input, target string }

// filterInput reads an input type once for each target, so that it may hold itself.
func (b *builder) filterInput(name string, target *model.Target, groups []string) *model.FilterInput {
	members := namesOf(target.Members, func(m model.Member) string { return m.Type.Name })
	key := inputKey{name, target.Name + " " + strings.Join(members, " ")}
	if target.Through != nil {
		key.target += " through " + target.Through.Type.Name
	}
	if b.inputs[key] == nil {
		b.inputs[key] = &model.FilterInput{Target: target}
		b.readFilters(b.inputs[key], fieldInputs(b.defs[name]), append(slices.Clip(groups), name))
	}
	return b.inputs[key]
}

var filterKinds = map[string]model.FilterKind{
	"AND": model.And, "OR": model.Or, "NOT": model.Not, "SOME": model.Some, "NONE": model.None, "EVERY": model.Every,
}

// filter reads a @filter, or returns nil after reporting a mistake. siblings includes the input itself.
func (b *builder) filter(u use, in input, siblings []input, target *model.Target) *model.Filter {
	path := []string{in.name}
	if u.has("field") {
		path = strings.Split(u.text("field"), ".")
	}
	switch kind := filterKinds[u.text("op")]; {
	case u.has("sql"):
		return b.filterInSQL(u, in, siblings)
	case kind == model.Test:
		return b.test(connection.Op(u.text("op")), path, in, target)
	case kind == model.Some || kind == model.None || kind == model.Every:
		return b.filterOfInputs(u, &model.Filter{Kind: kind, Steps: path}, in, target)
	case u.has("field"):
		b.add(u.Position, "%s combines filters of the same rows, so it takes no field; remove it, or use SOME", u.text("op"))
		return nil
	default:
		return b.filterOfInputs(u, &model.Filter{Kind: kind}, in, target)
	}
}

func (b *builder) test(op connection.Op, path []string, in input, target *model.Target) *model.Filter {
	if name, ok := linkFieldName(target, strings.Join(path, ".")); ok {
		return b.testOfLink(op, name, in, target)
	}
	last := len(path) - 1
	filter := &model.Filter{Kind: model.Test, Steps: path[:last], Field: path[last], Op: op}
	tested := b.follow(target, filter, in.at)
	if tested == nil {
		return nil
	}
	filter.Tested = tested
	filter.Scalar = b.filterValue(filter, in, tested)
	if filter.Scalar == nil {
		return nil
	}
	return filter
}

// filterOfInputs completes a filter whose value is an input, or for AND and OR a list of inputs.
func (b *builder) filterOfInputs(u use, filter *model.Filter, in input, target *model.Target) *model.Filter {
	tested := b.follow(target, filter, in.at)
	if tested == nil || !b.isDefined(in.typ.Name()) {
		return nil
	}
	lists := 0
	if filter.Kind == model.And || filter.Kind == model.Or {
		lists = 1
	}
	if def := b.defs[in.typ.Name()]; def == nil || def.Kind != ast.InputObject || depth(in.typ) != lists {
		b.add(in.at, "%s is %s; for %s make it an input type with filters of %s, as in %s", in.name, in.typ, u.text("op"), tested.Name, inLists(tested.Name+"Filter", lists))
		return nil
	}
	filter.Input = b.filterInput(in.typ.Name(), tested, nil)
	return filter
}

func (b *builder) filterInSQL(u use, in input, siblings []input) *model.Filter {
	filter := &model.Filter{Kind: model.InSQL, Scalar: b.scalar(in.typ), SQL: b.parseStrictSQL(u.text("sql"), siblings, u.Position)}
	switch {
	case u.has("field") || u.has("op"):
		b.add(u.Position, "sql is the whole condition of a @filter; remove field and op")
	case !slices.Contains(argumentsRead(filter.SQL), in.name):
		b.add(u.Position, "the SQL does not read $%s, so every value would do the same; use it, as in \"(…) = $%[1]s\"", in.name)
	}
	return filter
}

func (b *builder) holdsFilters(t *ast.Type) bool {
	// Inputs over related rows may all lead to each other, so a walk from each would be slow in a large schema.
	if def := b.defs[t.Name()]; def != nil && def.Kind == ast.InputObject && slices.ContainsFunc(def.Fields, isFilter) {
		return true
	}
	reached := map[string]bool{}
	b.reachInputs(t, reached)
	for name := range reached {
		if slices.ContainsFunc(b.defs[name].Fields, isFilter) {
			return true
		}
	}
	return false
}

func isFilter(f *ast.FieldDefinition) bool { return f.Directives.ForName("filter") != nil }
