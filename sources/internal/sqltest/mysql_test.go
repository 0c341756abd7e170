package sqltest

import (
	"fmt"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestLargeJSONIsSortedWithItsRow(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	db.Exec(t, `CREATE TABLE items (id int PRIMARY KEY, parent int NOT NULL, score int, loose int NOT NULL, doc json, KEY (parent), KEY (score));
		INSERT INTO items VALUES (1, 1, NULL, 3, json_array(repeat('x', 300000))), (2, 2, 5, 2, json_array(repeat('y', 2000000))), (3, 1, 4, 1, '[]')`)
	sizes := func(rows [][]value) (all []int) {
		for _, row := range rows {
			all = append(all, len(row[len(row)-1].String()))
		}
		return all
	}
	for _, s := range []source{open(t, db), applicationMySQL(t, db)} {
		for _, order := range []string{"score, id", "loose, id"} {
			rows := fetch(t, s, read{Query: &query{Table: "items", Order: orderBy(order), Columns: columns("doc")}, Limit: 9})
			same(t, order, sizes(rows), []int{2, 2000004, 300004})
		}
		nested := &query{Table: "items", Match: columns("parent"), Order: orderBy("id"), Columns: columns("doc")}
		pages := fetchAll(t, s, read{Query: nested, Equal: values(integer(1)), Limit: 9}, read{Query: nested, Equal: values(integer(2)), Limit: 9})
		same(t, "nested", [][]int{sizes(pages[0]), sizes(pages[1])}, [][]int{{300004, 2}, {2000004}})
	}
}

func TestJSONIsKnownUnderAGrantOnItsTable(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	db.Exec(t, "CREATE TABLE items (id int PRIMARY KEY, doc json, prose longtext COLLATE utf8mb4_bin)")
	table, err := open(t, mysqlReader(t, db, "", "items")).Table(t.Context(), "items")
	must(t, err)
	same(t, "kinds", []connection.Kind{table.Columns[1].Kind, table.Columns[2].Kind}, []connection.Kind{connection.JSON, connection.Text})
}

func TestAViewNeedsOnlySelect(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	db.Exec(t, "CREATE TABLE base (id int PRIMARY KEY); INSERT INTO base VALUES (1), (2); CREATE VIEW items AS SELECT id FROM base")
	q := &query{Table: "items", Order: orderBy("id")}
	schema, err := catalog.Load([]catalog.File{{Name: "items", Text: `type Query { items: ItemConnection! @paginate }
		type Item @rows(source: "main", table: "items") { n: Int! @column(name: "id") }`}}, catalog.Options{})
	must(t, err)
	verdict := func(s source) string {
		report := schema.Check(t.Context(), map[string]connection.Source{"main": s}, catalog.CheckOptions{})
		return fmt.Sprintf("%s, %d errors, %d warnings", report.Verdicts[0].Status, len(report.Errors), len(report.Warnings))
	}
	for name, granted := range map[string]string{"all": "*", "view": "items"} {
		s := open(t, mysqlReader(t, db, name, granted))
		same(t, granted, lastColumn(walkOneByOne(t, s, q)), "1 2")
		same(t, granted+": the verdict", verdict(s), "unknown, 0 errors, 1 warnings")
	}
	same(t, "with SHOW VIEW", verdict(open(t, db)), "indexed, 0 errors, 0 warnings")
}

// MySQL has no system versioning, so there the same columns are ordinary, and stay in the key.
func TestTheEndOfARowsVersionIsNotInItsKey(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	create, key, unique := `CREATE TABLE items (id int, code int NOT NULL, until timestamp(6) NOT NULL DEFAULT '2030-01-01',
		PRIMARY KEY (id, until), UNIQUE KEY code (code, until))`, []string{"id", "until"}, 2
	if isMariaDB(t, db) {
		create, key, unique = `CREATE TABLE items (id int PRIMARY KEY, code int NOT NULL UNIQUE, since timestamp(6) AS ROW START,
			until timestamp(6) AS ROW END, PERIOD FOR SYSTEM_TIME (since, until)) WITH SYSTEM VERSIONING`, []string{"id"}, 1
	}
	db.Exec(t, create+"; INSERT INTO items (id, code) VALUES (1, 1), (2, 2); UPDATE items SET code = 3 WHERE id = 1")
	s := open(t, db)
	table, err := s.Table(t.Context(), "items")
	must(t, err)
	same(t, "the key", table.PrimaryKey, key)
	for _, index := range table.Indexes {
		same(t, index.Name, []any{index.Unique, len(index.Keys)}, []any{true, unique})
	}
	same(t, "rows", lastColumn(walkOneByOne(t, s, &query{Table: "items", Order: orderBy("code, id")})), "2 1")
	plan, err := s.Explain(t.Context(), &query{Table: "items", Order: orderBy("id, until")})
	must(t, err)
	same(t, "keys served, where a schema has the end in its key", plan.Keys, 2)
}
