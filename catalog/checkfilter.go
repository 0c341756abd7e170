package catalog

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// inputUse is an input of filters, as a client can reach it from the arguments of a connection.
type inputUse struct {
	list *model.Field
	// path names the relations that lead from the connection's rows to those of the input.
	path []string
	// negated is true under an odd number of NOTs, and inOr inside an OR. Both start afresh at related rows.
	negated, inOr bool
}

// filterUse is one filter of an input.
type filterUse struct {
	*model.Filter
	inputUse
	// target is the rows that the filter starts from.
	target *model.Target
}

// filterUses lists the ways in which clients can use each filter. Inputs over related rows lead to each other, and
// in a large schema every connection reaches all of them. So each of those is listed for the nearest connection only.
func filterUses(lists []*model.Field) []filterUse {
	type visit struct {
		input *model.FilterInput
		inputUse
	}
	type visitID struct {
		input         *model.FilterInput
		list          *model.Field
		negated, inOr bool
	}
	var queue []visit
	seen := map[visitID]bool{}
	enqueue := func(input *model.FilterInput, use inputUse) {
		id := visitID{input, use.list, use.negated, use.inOr}
		if len(use.path) > 0 {
			id.list = nil
		}
		if input != nil && !seen[id] {
			seen[id] = true
			queue = append(queue, visit{input, use})
		}
	}
	for _, f := range lists {
		enqueue(f.Connection.Input, inputUse{list: f})
	}
	var uses []filterUse
	for len(queue) > 0 {
		next := queue[0]
		queue = queue[1:]
		for _, filter := range next.input.Filters {
			use := filterUse{filter, next.inputUse, next.input.Target}
			uses = append(uses, use)
			enqueue(filter.Input, use.inside())
		}
	}
	return uses
}

// inside returns how the rows at the end of the filter's steps are tested: by the filter, or by its input.
func (u filterUse) inside() inputUse {
	inner := u.inputUse
	switch {
	case len(u.Steps) > 0:
		return inputUse{list: u.list, path: slices.Concat(u.path, u.Steps), negated: u.Kind == model.Every}
	case u.Kind == model.Not:
		inner.negated = !inner.negated
	case u.Kind == model.Or:
		inner.inOr = true
	}
	return inner
}

// relations returns the fields of each step. A step from a merge has one for each member that has the relation.
func (u filterUse) relations() [][]*model.Field {
	steps := make([][]*model.Field, len(u.Steps))
	from := u.target
	for i, name := range u.Steps {
		for _, m := range from.Members {
			if f := m.Type.Field(name); f != nil {
				steps[i] = append(steps[i], f)
			}
		}
		from = u.Reached[i]
	}
	return steps
}

// checkFilters refuses the filters that a column's type, or a source, cannot answer.
func (k *checker) checkFilters(uses []filterUse) {
	type useID struct {
		filter  *model.Filter
		negated bool
	}
	seen := map[useID]bool{}
	refused := map[*model.Filter]bool{}
	for _, use := range uses {
		id := useID{use.Filter, use.negated}
		if seen[id] || refused[use.Filter] {
			continue
		}
		seen[id] = true
		if use.Kind == model.Test {
			k.checkTest(use.Filter)
		}
		if use.Kind == model.Test || len(use.Steps) > 0 {
			reads := k.binder.Filter(use.target, use.Filter, use.negated)
			refused[use.Filter] = !k.checkServed(use.Position, "the filter "+use.Name, reads)
		}
	}
}

// checkTest compares the op of a filter with the type of the column that it tests.
func (k *checker) checkTest(filter *model.Filter) {
	testsText := filter.Op == connection.Prefix || filter.Op == connection.Substring
	compares := !testsText && filter.Op != connection.IsNull && filter.Op != connection.Contains
	for _, t := range k.tablesOf(filter.Tested) {
		field := t.typ.Field(filter.Field)
		if field == nil || field.Role != model.Column {
			continue
		}
		info, known := t.columns[field.Slots[0]]
		switch {
		case compares && info.Unordered:
			k.Errors.add(filter.Position, "%q of %s is %s, which cannot be compared; filter on another field", field.Column(), t, info.Type)
		case testsText && known && info.Kind != connection.Text:
			k.Errors.add(filter.Position, "%s tests text, and %q of %s is %s; use another op", filter.Op, field.Column(), t, info.Type)
		}
	}
}
