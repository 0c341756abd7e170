package changelog

import (
	"slices"

	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Wanted returns the tables that should have triggers: those of read models.
func Wanted(schema *model.Schema) []model.Table {
	w := wanted{inputs: map[*model.FilterInput]bool{}}
	for f := range schema.ReadModels() {
		for _, m := range f.Target.Members {
			w.addTables(m.Type)
		}
	}
	return w.tables
}

type wanted struct {
	tables []model.Table
	inputs map[*model.FilterInput]bool
}

func (w *wanted) addTables(t *model.Type) {
	for _, table := range t.Tables {
		if !slices.ContainsFunc(w.tables, func(other model.Table) bool { return other.Source == table.Source && other.Name == table.Name }) {
			w.tables = append(w.tables, table)
		}
	}
}
