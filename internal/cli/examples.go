package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/server/graphiql"
)

const exampleSize, maxExampleFields = 5, 5

// examplesFor returns queries for GraphiQL to open on: a page, the last page, a relation, a filter and a sort, as
// far as the schema has them. They come from the schema alone, since the page is served to anyone.
func examplesFor(m *model.Schema) []graphiql.Example {
	var lists []exampleList
	for _, f := range m.Query.Fields {
		if isStandard(m.Public, f) {
			lists = append(lists, exampleList{m.Public, f})
		}
	}
	var examples []graphiql.Example
	for _, write := range []func(exampleList) example{exampleList.page, exampleList.lastPage, exampleList.related, exampleList.filtered, exampleList.sorted} {
		var best example
		for _, list := range lists {
			if e := write(list); e.merit > best.merit {
				best = e
			}
		}
		if best.merit > 0 {
			examples = append(examples, best.Example)
		}
	}
	return examples
}

// isStandard reports whether a field is a connection that has all that an example selects, and needs no arguments.
func isStandard(schema *ast.Schema, f *model.Field) bool {
	if f.Role != model.Paginate || f.Hidden || needsArguments(f) {
		return false
	}
	arguments, fields := f.Definition.Arguments, schema.Types[f.Definition.Type.Name()].Fields
	after := arguments.ForName("after")
	return after != nil && after.Type.String() == "String" && arguments.ForName("first") != nil && fields.ForName("nodes") != nil && fields.ForName("pageInfo") != nil
}

func needsArguments(f *model.Field) bool {
	return slices.ContainsFunc(f.Definition.Arguments, func(a *ast.ArgumentDefinition) bool { return a.Type.NonNull && a.DefaultValue == nil })
}

// example is one that could be offered. Of each kind, the first with the highest merit is. 0 stands for none.
type example struct {
	graphiql.Example
	merit int
}

// exampleList writes the examples of one connection.
type exampleList struct {
	schema *ast.Schema
	*model.Field
}

func (l exampleList) page() example {
	return l.query(1, "", "Run this, then press Next page. That\nputs endCursor in the variable \"after\".", "", l.leaves(l.Target, maxExampleFields))
}

func (l exampleList) lastPage() example {
	if l.Definition.Arguments.ForName("last") == nil || l.Definition.Arguments.ForName("before") == nil {
		return example{}
	}
	e := l.query(1, "Backward", "\"last\" starts from the end. Previous\npage puts startCursor in \"before\".", "", l.leaves(l.Target, maxExampleFields))
	e.Query = strings.NewReplacer("$after", "$before", "after:", "before:", "first:", "last:", "hasNextPage", "hasPreviousPage", "endCursor", "startCursor").Replace(e.Query)
	e.Variables = `{"before": null}`
	return e
}

// related selects a relation to one row and one to many, or whichever of them the rows have.
func (l exampleList) related() example {
	if l.schema.Types[l.Target.Name].Kind != ast.Object {
		return example{}
	}
	var one, many string
	for _, f := range l.Target.Members[0].Type.Fields {
		switch {
		case one == "" && f.Role == model.Relation && !f.Hidden && !needsArguments(f):
			one = block(f.Name, l.leaves(f.Target, 2)...)
		case many == "" && isStandard(l.schema, f):
			many = block(fmt.Sprintf("%s(first: %d)", f.Name, min(3, f.Connection.Limits.MaxSize)), block("nodes", l.leaves(f.Target, 2)...))
		}
	}
	relations := slices.DeleteFunc([]string{one, many}, func(s string) bool { return s == "" })
	return l.query(len(relations), "Related", "A relation is read for the whole page\nat once. Try a larger \"first\".", "", append(l.leaves(l.Target, 2), relations...))
}

func (l exampleList) filtered() (best example) {
	try := func(f *model.Filter, format string) {
		value, merit := l.sample(f)
		if merit > best.merit {
			comment := fmt.Sprintf("Only the rows that pass the filter.\nTry another %s.", f.Name)
			best = l.query(merit, "Filtered", comment, fmt.Sprintf(format, f.Name+": "+value), l.leaves(l.Target, maxExampleFields, f.Field))
		}
	}
	for _, f := range l.Connection.Input.Filters {
		if f.Kind != model.Group {
			try(f, "%s")
			continue
		}
		input := l.schema.Types[l.Definition.Arguments.ForName(f.Name).Type.Name()]
		if !slices.ContainsFunc(input.Fields, func(f *ast.FieldDefinition) bool { return f.Type.NonNull }) {
			for _, inner := range f.Input.Filters {
				try(inner, f.Name+": { %s }")
			}
		}
	}
	return best
}

// sample returns a value for a filter, with more merit the likelier it is to keep some rows and not all.
func (l exampleList) sample(f *model.Filter) (value string, merit int) {
	if f.Kind != model.Test || f.ByID || len(f.Steps) > 0 || f.Field == model.TypeName {
		return "", 0
	}
	field := l.schema.Types[l.Target.Name].Fields.ForName(f.Field)
	if field == nil || field.Type.Elem != nil {
		return "", 0
	}
	typ := l.schema.Types[field.Type.Name()]
	isEquality := f.Op == connection.Eq || f.Op == connection.In
	isLowerBound := f.Op == connection.Gt || f.Op == connection.Gte
	isNumber := slices.Contains([]model.Format{model.Int, model.BigInt}, f.Scalar.Format)
	switch {
	case isEquality && typ.Kind == ast.Enum:
		return typ.EnumValues[0].Name, 5
	case f.Op == connection.IsNull || isEquality && f.Scalar.Format == model.Boolean:
		return "true", 4
	case isEquality && isNumber && l.isKey(f.Field):
		return "1", 1
	case isEquality && isNumber:
		return "1", 3
	case f.Op == connection.Prefix || f.Op == connection.Substring:
		return `"A"`, 2
	case isLowerBound && isNumber:
		return "2", 1
	case isLowerBound && f.Scalar.Format == model.DateTime:
		return `"2020-01-01T00:00:00Z"`, 1
	}
	return "", 0
}

// isKey reports whether one value of a field leaves one row at most.
func (l exampleList) isKey(name string) bool {
	t := l.Target.Members[0].Type
	return t.Field(name) != nil && slices.Equal(t.Field(name).Slots, t.Key)
}

func (l exampleList) sorted() example {
	c := l.Connection
	if c.SortPath == nil || len(c.Sorts) < 2 && c.DirectionPath == nil {
		return example{}
	}
	sort := c.Sorts[min(1, len(c.Sorts)-1)]
	order, comment := c.SortPath[0]+": "+sort.Name, "Try "+c.Sorts[0].Name+" in place of\n"+sort.Name+"."
	if c.DirectionPath != nil {
		input := l.schema.Types[l.Definition.Arguments.ForName(c.SortPath[0]).Type.Name()]
		values := l.schema.Types[input.Fields.ForName(c.DirectionPath[1]).Type.Name()].EnumValues
		order = block(c.SortPath[0]+":", c.SortPath[1]+": "+sort.Name, c.DirectionPath[1]+": "+values[1].Name)
		comment = "The schema lists the orders on offer.\nTry the direction " + values[0].Name + "."
	} else if len(c.SortPath) > 1 {
		order = block(c.SortPath[0]+":", c.SortPath[1]+": "+sort.Name)
	}
	shown := ""
	if len(sort.Keys) > 0 {
		shown = sort.Keys[0].Field
	}
	return l.query(min(len(c.Sorts), 2), "Sorted", comment, order, l.leaves(l.Target, maxExampleFields, shown))
}

// leaves returns the first few fields of some rows that need no selection, and those of the wanted that are such.
func (l exampleList) leaves(rows *model.Target, most int, wanted ...string) []string {
	def := l.schema.Types[rows.Name]
	var names []string
	if def.Kind != ast.Object {
		names = append(names, "__typename")
	}
	for _, field := range def.Fields {
		isGlobalID := field.Name == "id" && field.Type.Name() == "ID"
		isPlain := l.schema.Types[field.Type.Name()].IsLeafType() && len(field.Arguments) == 0 && !isGlobalID
		if isPlain && (len(names) < most || slices.Contains(wanted, field.Name)) {
			names = append(names, field.Name)
		}
	}
	if names == nil {
		return []string{"__typename"}
	}
	return names
}

// query writes a page of the list. Its name, which is also that of its tab, is the list's with a suffix.
func (l exampleList) query(merit int, suffix, comment, argument string, selection []string) example {
	arguments := []string{fmt.Sprintf("first: %d", min(exampleSize, l.Connection.Limits.MaxSize)), "after: $after"}
	call := l.Name + "(" + strings.Join(arguments, ", ") + ")"
	if argument != "" {
		call = l.Name + "(\n" + indent(append(arguments, argument)) + ")"
	}
	name := strings.ToUpper(l.Name[:1]) + l.Name[1:] + suffix
	body := block(call, block("pageInfo", "hasNextPage", "endCursor"), block("nodes", selection...))
	text := "# " + strings.ReplaceAll(comment, "\n", "\n# ") + "\n" + block("query "+name+"($after: String)", body) + "\n"
	return example{graphiql.Example{Query: text, Variables: `{"after": null}`}, merit}
}

// block writes some lines in braces, after a head.
func block(head string, lines ...string) string { return head + " {\n" + indent(lines) + "}" }

func indent(lines []string) string {
	return "  " + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n  ") + "\n"
}
