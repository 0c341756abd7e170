package infer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/internal/schema/infer"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
)

var (
	tableNames = []string{
		"user", "users", "User_", "user2", "user_rows", "user_sort", "user_sort_input", "user_filters", "user_edges", "user_connections",
		"user_users_sort", "node", "query", "date", "filter_ops", "sort_directions", "news", "news_by_row_id", "9", "é", "?", "children", "user_nested_sort", "and",
	}
	columnNames = []string{
		"id", "_id", "row_id", "rowId", "user", "user_id", "userId", "users", "parent_id", "children", "name", "name_from", "nameTo",
		"first", "filter", "order_by", "desc", "true", "__typename", "9", "é", "?", "a\"\n#", "password", "api_key",
		"and", "or", "not", "not_id", "any_of", "name_contains",
	}
	columnTypes = []string{"INTEGER", "INTEGER", "INTEGER NOT NULL", "TEXT NOT NULL", "TEXT", "DATETIME", "BOOLEAN", "BLOB", "JSON", "UUID", ""}
)

func isSecret(name string) bool { return name == "password" || name == "api_key" }

func quoted(names ...string) string { return "`" + strings.Join(names, "`, `") + "`" }

func some(t *rapid.T, names []string, least, most int) []string {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(names), least, min(most, len(names)), strings.ToLower).Draw(t, "names")
}

// randomScript makes tables whose names are chosen to collide, with any keys, references and indexes.
func randomScript(t *rapid.T) string {
	tables := some(t, tableNames, 1, 6)
	columns, keys := map[string][]string{}, map[string][]string{}
	for _, table := range tables {
		columns[table] = some(t, columnNames, 2, 6)
		keys[table] = some(t, columns[table], 1, 2)
	}
	script := "CREATE TABLE anchor (id INTEGER PRIMARY KEY);"
	for _, table := range tables {
		var parts []string
		for _, name := range columns[table] {
			kind := "TEXT NOT NULL"
			if !isSecret(name) {
				kind = rapid.SampledFrom(columnTypes).Draw(t, "type")
			}
			parts = append(parts, quoted(name)+" "+kind)
		}
		parts = append(parts, rapid.SampledFrom([]string{"PRIMARY KEY", "PRIMARY KEY", "UNIQUE"}).Draw(t, "key")+" ("+quoted(keys[table]...)+")")
		for _, parent := range rapid.SliceOfN(rapid.SampledFrom(tables), 0, 3).Draw(t, "parents") {
			from := some(t, columns[table], len(keys[parent]), len(keys[parent]))
			parts = append(parts, fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s)", quoted(from...), quoted(parent), quoted(keys[parent]...)))
		}
		script += fmt.Sprintf("CREATE TABLE %s (%s);\n", quoted(table), strings.Join(parts, ", "))
		for i := range rapid.IntRange(0, 3).Draw(t, "indexes") {
			var order []string
			for _, name := range some(t, columns[table], 1, 3) {
				order = append(order, quoted(name)+rapid.SampledFrom([]string{"", " DESC"}).Draw(t, "direction"))
			}
			unique := rapid.SampledFrom([]string{"", "UNIQUE"}).Draw(t, "unique")
			script += fmt.Sprintf("CREATE %s INDEX `%s %d` ON %s (%s);\n", unique, table, i, quoted(table), strings.Join(order, ", "))
		}
	}
	return script
}

func TestMain(m *testing.M) {
	testkit.Seed(100)
	m.Run()
}

func TestAnyDatabasePassesItsCheckAndKeepsItsSecrets(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		script := randomScript(r)
		databases := map[string]testsource.Database{"main": create(t, "sqlite", script)}
		_, plain := inferAndCheck(r, databases, infer.Options{})
		sdl, loaded := inferAndCheck(r, databases, infer.Options{Unindexed: true})
		if lost := lostFrom(plain, loaded); len(lost) > 0 {
			r.Fatalf("--unindexed changes %q in:\n%s", lost, sdl)
		}
		for _, typ := range loaded.Model().Types {
			for _, f := range typ.Fields {
				// A relation may start from a secret, but nothing that a client sees or gives may reach one.
				var reached []string
				if f.Target == nil && !f.Hidden {
					for _, c := range typ.ColumnsAt(f.Slots) {
						reached = append(reached, c.Name)
					}
				}
				for _, by := range f.By {
					reached = append(reached, f.Target.Members[0].Type.Field(by.Argument).Column().Name)
				}
				if c := f.Connection; c != nil {
					m := f.Target.Members[0]
					for _, filter := range c.Filters {
						reached = append(reached, m.Type.Field(filter.Field).Column().Name)
					}
					for _, sort := range c.Sorts {
						q, _ := f.Query(m, m.Type.Tables[0], sort, false)
						for _, key := range q.Order {
							reached = append(reached, key.Column.Name)
						}
					}
				}
				if slices.ContainsFunc(reached, isSecret) {
					r.Fatalf("%s reaches %q in:\n%s", f.Path(), reached, sdl)
				}
			}
		}
	})
}
