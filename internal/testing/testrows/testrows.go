// Package testrows loads in-memory tables into test databases, so that every engine holds the same rows:
//
//	db := testdb.Postgres(t)
//	testrows.Load(t, db, sourcetest.Tables()...)
package testrows

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/memory"
)

// types holds the column type for each kind, on each engine. Text compares byte by byte on all of them.
var types = map[connection.Kind]struct{ postgres, mysql, sqlite string }{
	connection.Bool:    {"boolean", "boolean", "BOOLEAN"},
	connection.Int:     {"bigint", "bigint", "INTEGER"},
	connection.Float:   {"double precision", "double", "REAL"},
	connection.Decimal: {"numeric", "decimal(30,6)", "NUMERIC"},
	connection.Text:    {`text COLLATE "C"`, "varchar(190) COLLATE ", "TEXT"},
	connection.Bytes:   {"bytea", "varbinary(190)", "BLOB"},
	connection.Time:    {"timestamptz", "datetime(6)", "DATETIME"},
	connection.Date:    {"date", "date", "DATE"},
	connection.UUID:    {"uuid", "binary(16)", "TEXT"},
	connection.JSON:    {"jsonb", "json", "TEXT"},
	connection.List:    {"", "json", "TEXT"},
}

// Load creates tables, with their primary keys and rows. ColumnInfo.Type, if set, is the column's SQL type.
func Load(t testing.TB, db *testdb.DB, tables ...memory.Table) {
	t.Helper()
	for _, table := range tables {
		var parts, names, key []string
		for _, c := range table.Columns {
			part := identifier(db, c.Name) + " " + columnType(t, db, c)
			if !c.Nullable {
				part += " NOT NULL"
			}
			parts = append(parts, part)
			names = append(names, identifier(db, c.Name))
		}
		for _, name := range table.PrimaryKey {
			key = append(key, identifier(db, name))
		}
		if len(key) > 0 {
			parts = append(parts, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
		}
		db.Exec(t, fmt.Sprintf("CREATE TABLE %s (%s)", identifier(db, table.Name), strings.Join(parts, ", ")))
		insert(t, db, identifier(db, table.Name)+" ("+strings.Join(names, ", ")+")", table.Rows) // Vitess needs the names
	}
}

// Insert adds rows to a table that [Load] made. It cuts times to the microsecond.
func Insert(t testing.TB, db *testdb.DB, table string, rows ...[]connection.Value) {
	t.Helper()
	insert(t, db, identifier(db, table), rows)
}

func insert(t testing.TB, db *testdb.DB, into string, rows [][]connection.Value) {
	t.Helper()
	for chunk := range slices.Chunk(rows, 500) {
		tuples := make([]string, len(chunk))
		for i, row := range chunk {
			tuples[i] = "(" + literals(db, row) + ")"
		}
		db.Exec(t, "INSERT INTO "+into+" VALUES "+strings.Join(tuples, ", "))
	}
}

func columnType(t testing.TB, db *testdb.DB, c connection.ColumnInfo) string {
	t.Helper()
	switch {
	case c.Type != "":
		return c.Type
	case db.Engine == "sqlite":
		return types[c.Kind].sqlite
	case db.Engine == "postgres" && c.Kind == connection.List:
		return strings.TrimSuffix(types[c.Item].postgres, ` COLLATE "C"`) + "[]"
	case db.Engine == "postgres":
		return types[c.Kind].postgres
	case c.Kind != connection.Text:
		return types[c.Kind].mysql
	}
	// utf8mb4_bin ignores trailing spaces, and the two servers name the one that does not differently.
	var collation string
	if err := db.SQL.QueryRow("SELECT IF(version() LIKE '%MariaDB%', 'utf8mb4_nopad_bin', 'utf8mb4_0900_bin')").Scan(&collation); err != nil {
		t.Fatal(err)
	}
	return types[c.Kind].mysql + collation
}

func identifier(db *testdb.DB, name string) string {
	quote := `"`
	if db.Engine == "mysql" {
		quote = "`"
	}
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}

func literals(db *testdb.DB, values []connection.Value) string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = literal(db, v)
	}
	return strings.Join(words, ", ")
}

func literal(db *testdb.DB, v connection.Value) string {
	postgres, mysql := db.Engine == "postgres", db.Engine == "mysql"
	text := v.String()
	switch kind := v.Kind(); {
	case kind == connection.Null, kind == connection.Bool, kind.ComparesWith(connection.Int) && !postgres:
		return text
	case kind == connection.Bytes && postgres:
		text = `\x` + hex.EncodeToString(v.Bytes())
	case kind == connection.Bytes, kind == connection.UUID && mysql:
		return "X'" + hex.EncodeToString(v.Bytes()) + "'"
	case kind == connection.Time && mysql:
		text = v.Time().Format("2006-01-02 15:04:05.000000")
	case kind == connection.Time && v.Infinite() == 0:
		text = v.Time().Format("2006-01-02T15:04:05.000000Z")
	case kind == connection.List && postgres:
		text = "{" + listItems(v) + "}"
	case kind == connection.List:
		text = "[" + listItems(v) + "]"
	}
	if mysql {
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// listItems spells items as JSON. PostgreSQL's arrays agree, short of control characters.
func listItems(list connection.Value) string {
	var words []string
	for _, item := range list.Items() {
		word := strings.ToLower(item.String())
		if !item.IsNull() && item.Kind() != connection.Bool && !item.Kind().ComparesWith(connection.Int) {
			var quoted strings.Builder
			encoder := json.NewEncoder(&quoted)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(item.String()) // a string always encodes
			word = strings.TrimSpace(quoted.String())
		}
		words = append(words, word)
	}
	return strings.Join(words, ",")
}
