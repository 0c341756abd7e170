package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// describer tells clients what the directives, which they do not see, mean for them: a list's defaults, and what
// each sort and filter does. It leaves the author's descriptions alone, and never names a hidden field or quotes SQL.
type describer struct {
	*builder
	// texts holds what to write in each empty description. An enum or an input may serve several lists, and
	// stays undescribed unless all of them agree.
	texts map[*string]string
	seen  map[*model.FilterInput]bool
}

func (b *builder) describe() {
	d := describer{builder: b, texts: map[*string]string{}, seen: map[*model.FilterInput]bool{}}
	for _, t := range b.model.Types {
		for _, f := range t.Fields {
			if f.Connection != nil && !f.Hidden && b.isCompleted(f.Definition) {
				d.defaults(f)
				d.sorts(f)
				d.filters(f.Connection.Input, func(name string) *string {
					if arg := f.Definition.Arguments.ForName(name); arg != nil {
						return &arg.Description
					}
					return nil
				})
			}
		}
	}
	for description, text := range d.texts {
		*description = text
	}
}

func (d describer) offer(description *string, text string) {
	if description == nil || *description != "" {
		return
	}
	if other, known := d.texts[description]; known && other != text {
		text = ""
	}
	d.texts[description] = text
}

const orderDescription = "The order of the list."

// defaults adds to the arguments that Riffle made.
func (d describer) defaults(f *model.Field) {
	c := f.Connection
	for _, arg := range f.Definition.Arguments {
		switch {
		case arg.Name == "first" && arg.Position.Src.Name == generated:
			arg.Description += fmt.Sprintf(" With neither first nor last, it is %d.", c.Limits.DefaultSize)
			if c.SortPath == nil && c.Sorts[0].Name == "" {
				arg.Description += " The rows are in " + choose(c.Descending, "descending", "ascending") + " order of their key."
			}
		case arg.Description == orderDescription:
			direction := choose(c.Descending, "DESC", "ASC")
			arg.Description += fmt.Sprintf(" By default, the field is %s and the direction is %s.", c.Sorts[0].Name, direction)
		}
	}
}

func (d describer) sorts(f *model.Field) {
	u, _ := find(f.Definition.Directives, "paginate")
	enum := d.defs[u.text("sort")]
	for _, sort := range f.Connection.Sorts {
		if enum != nil && enum.EnumValues.ForName(sort.Name) != nil {
			d.offer(&enum.EnumValues.ForName(sort.Name).Description, describeSort(sort, f.Target))
		}
	}
}

// describeSort gives "With ASC: by status ascending, then by shippedAt descending with nulls first."
func describeSort(sort *model.Sort, rows *model.Target) string {
	var keys []string
	for _, key := range sort.Keys {
		fields := publicFields(rows, key.Field)
		if fields == nil {
			return ""
		}
		text := "by " + key.Field + choose(key.Descending, " descending", " ascending")
		if slices.ContainsFunc(fields, func(f *model.Field) bool { return !f.Definition.Type.NonNull }) {
			text += choose(key.NullsFirst, " with nulls first", " with nulls last")
		}
		keys = append(keys, text)
	}
	if keys == nil {
		keys = []string{"by the rows' key"}
	}
	return "With ASC: " + strings.Join(keys, ", then ") + ". DESC is the exact reverse."
}

// publicFields returns the fields along a path such as "customer.name", in all members. It returns nil if any is
// hidden, or if the text is no such path.
func publicFields(rows *model.Target, path string) (fields []*model.Field) {
	name, rest, isPath := strings.Cut(path, ".")
	for _, m := range rows.Members {
		f := m.Type.Field(name)
		if f == nil || f.Hidden || isPath && f.Target == nil {
			return nil
		}
		fields = append(fields, f)
		if isPath {
			beyond := publicFields(f.Target, rest)
			if beyond == nil {
				return nil
			}
			fields = append(fields, beyond...)
		}
	}
	return fields
}

// filters describes the filters of an input, and of the inputs that it leads to. descriptionOf finds each by name.
func (d describer) filters(input *model.FilterInput, descriptionOf func(name string) *string) {
	if input == nil || d.seen[input] {
		return
	}
	d.seen[input] = true
	for _, f := range input.Filters {
		d.offer(descriptionOf(f.Name), describeFilter(f, input.Target))
	}
	for key, inner := range d.inputs {
		if slices.ContainsFunc(input.Filters, func(f *model.Filter) bool { return f.Input == inner }) {
			d.filters(inner, func(name string) *string {
				if field := d.defs[key.input].Fields.ForName(name); field != nil {
					return &field.Description
				}
				return nil
			})
		}
	}
}

var opMeanings = map[connection.Op]string{
	connection.Eq: "equals this", connection.Ne: "has a value other than this",
	connection.In: "is one of these",
	connection.Lt: "is below this", connection.Lte: "is at most this",
	connection.Gt: "is above this", connection.Gte: "is at least this",
	connection.Prefix: "starts with this", connection.Contains: "has this among its items",
	connection.Substring: "holds this text, in either case", connection.IsNull: "is null if this is true, or is not null if it is false",
}

var kindMeanings = map[model.FilterKind]string{
	model.Group: "Keeps the rows that pass all of these conditions.",
	model.And:   "Keeps the rows that pass all of these.",
	model.Or:    "Keeps the rows that pass any of these.",
	model.Not:   "Keeps the rows that this does not.",
	model.Some:  "Keeps the rows whose %s has a row that passes this.",
	model.None:  "Keeps the rows whose %s has no row that passes this.",
	model.Every: "Keeps the rows whose %s has only rows that pass this.",
}

func describeFilter(f *model.Filter, rows *model.Target) string {
	path := strings.Join(f.Steps, ".")
	if f.Kind == model.Test {
		path = strings.TrimPrefix(path+"."+f.Field, ".")
	}
	switch {
	case f.Kind == model.InSQL || f.OfLink:
		return ""
	case path == "":
		return kindMeanings[f.Kind]
	case path == model.TypeName:
		return "Keeps the rows whose type " + opMeanings[f.Op] + "."
	case publicFields(rows, path) == nil:
		return ""
	case f.Kind == model.Test:
		return "Keeps the rows whose " + path + " " + opMeanings[f.Op] + "."
	}
	return strings.Replace(kindMeanings[f.Kind], "%s", path, 1)
}

// choose returns yes if a condition holds, and otherwise no.
func choose(holds bool, yes, no string) string {
	if holds {
		return yes
	}
	return no
}
