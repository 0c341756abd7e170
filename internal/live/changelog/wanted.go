package changelog

import (
	"slices"

	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Wanted returns the tables that should have triggers: those of read models, and those that live lists read.
// For a live list, that takes in its parent, its rules and its filters, and its rows' relations to one row.
func Wanted(schema *model.Schema) []model.Table {
	w := wanted{inputs: map[*model.FilterInput]bool{}}
	for f := range schema.ReadModels() {
		for _, m := range f.Target.Members {
			w.addTables(m.Type)
		}
	}
	for _, subscription := range schema.LiveFields() {
		w.addLive(subscription.Live.List)
	}
	return w.tables
}

type wanted struct {
	tables []model.Table
	inputs map[*model.FilterInput]bool
}

func (w *wanted) addLive(f *model.Field) {
	w.addType(f.Owner)
	w.addTarget(f.Target)
	w.addInput(f.Connection.Input)
	for _, m := range f.Target.Members {
		for _, field := range m.Type.Fields {
			if field.Role == model.Relation {
				w.addTarget(field.Target)
			}
		}
	}
}

func (w *wanted) addTarget(target *model.Target) {
	for _, m := range target.Members {
		w.addType(m.Type)
	}
	if target.Through != nil {
		w.addType(target.Through.Type)
	}
	for _, step := range slices.Concat(target.Via...) {
		w.addTarget(step.Target)
	}
}

func (w *wanted) addInput(input *model.FilterInput) {
	if input == nil || w.inputs[input] {
		return
	}
	w.inputs[input] = true
	for _, filter := range input.Filters {
		for _, target := range filter.Reached {
			w.addTarget(target)
		}
		w.addInput(filter.Input)
	}
}

// addType adds the tables of a type and of its rule. The steps of a rule do not keep their own rules.
func (w *wanted) addType(t *model.Type) {
	w.addTables(t)
	if t.Restrict == nil {
		return
	}
	for _, step := range t.Restrict.Steps {
		for _, m := range step.Target.Members {
			w.addTables(m.Type)
		}
		if step.Target.Through != nil {
			w.addTables(step.Target.Through.Type)
		}
	}
}

func (w *wanted) addTables(t *model.Type) {
	for _, table := range t.Tables {
		if !slices.ContainsFunc(w.tables, func(other model.Table) bool { return other.Source == table.Source && other.Name == table.Name }) {
			w.tables = append(w.tables, table)
		}
	}
}
