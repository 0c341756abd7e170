package sqltest

import (
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/mysql"
)

// mysqlReader returns the database as a new user sees it, who may only SELECT from what is named.
func mysqlReader(t *testing.T, db *testdb.DB, name string, granted ...string) *testdb.DB {
	t.Helper()
	user := db.Name + name
	db.Exec(t, fmt.Sprintf("CREATE USER %s@'127.0.0.1' IDENTIFIED BY 'p'", user))
	for _, what := range granted {
		db.Exec(t, fmt.Sprintf("GRANT SELECT ON %s.%s TO %s@'127.0.0.1'", db.Name, what, user))
	}
	return withUser(t, db, user, "p")
}

// mysqlPool returns a pool of one connection, as an application would open it.
func mysqlPool(t *testing.T, db *testdb.DB, options string) *sql.DB {
	t.Helper()
	u, err := url.Parse(db.URL)
	must(t, err)
	pool, err := sql.Open("mysql", fmt.Sprintf("%s@tcp(%s)%s?%s", u.User, u.Host, u.Path, options))
	must(t, err)
	pool.SetMaxOpenConns(1)
	t.Cleanup(func() { pool.Close() })
	return pool
}

// init_connect binds every user who is not an administrator, so this test runs alone.
func TestMySQLSessionSettingsChangeNoRow(t *testing.T) {
	db := testdb.MySQL(t)
	binary, modes := "utf8mb4_0900_bin", []string{"ANSI", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "PAD_CHAR_TO_FULL_LENGTH", "HIGH_NOT_PRECEDENCE", "TRADITIONAL"}
	if isMariaDB(t, db) {
		binary, modes = "utf8mb4_nopad_bin", append(modes, "EMPTY_STRING_IS_NULL", "ORACLE", "MSSQL")
	}
	db.Exec(t, fmt.Sprintf("CREATE TABLE items (id int PRIMARY KEY, parent int NOT NULL, name varchar(20) COLLATE %s NOT NULL, `né` varchar(20), code char(4) COLLATE %[1]s NOT NULL,", binary)+
		`raw varbinary(9) NOT NULL, size enum('small', 'été') NOT NULL, flags set('a', 'b') NOT NULL, day date NOT NULL, doc json,
			KEY (name), KEY (parent), KEY (code), KEY (size));
		INSERT INTO items VALUES
			(1, 1, '', 'a', '', '', 'small', '', '2024-01-01', '{"a\\\\b": "x", "n": 0}'), (2, 2, '', '', '', '', 'small', '', '2024-01-01', NULL),
			(3, 1, 'a\\''', NULL, 'a', 'a', 'été', 'a', '2024-01-02', '{"a\\\\b": "é", "n": 1.5}'), (4, 2, 'josé', 'É', 'a', X'ff', 'été', 'a,b', '2024-01-03', NULL),
			(5, 1, '😀', 'z', 'ab', X'ff', 'small', 'b', '2024-01-04', NULL), (6, 2, '😁', 'z', 'b', X'ff00', 'été', 'b', '2024-01-04', NULL)`)
	reader := mysqlReader(t, db, "", "*")
	settings := []string{"NAMES utf8mb4", "NAMES latin1", "NAMES utf8mb3", "character_set_results = NULL", "sql_select_limit = 1", "sql_select_limit = 0", "sql_quote_show_create = 0"}
	for _, mode := range modes {
		settings = append(settings, "sql_mode = "+mode)
	}
	defer db.Exec(t, "SET GLOBAL init_connect = ''")
	for _, setting := range settings {
		db.Exec(t, "SET GLOBAL init_connect = ?", "SET "+setting)
		t.Run(setting, func(t *testing.T) {
			t.Run("own", func(t *testing.T) { checkSessionItems(t, db, open(t, reader)) })
			for _, options := range []string{"interpolateParams=true", "interpolateParams=false"} {
				t.Run(options, func(t *testing.T) {
					pool := mysqlPool(t, reader, options)
					state := func() (text string) {
						must(t, pool.QueryRow(`SELECT concat_ws(' ', connection_id(), @@character_set_client, @@collation_connection,
							@@character_set_results, @@sql_mode, @@sql_select_limit) LIMIT 1`).Scan(&text))
						return text
					}
					before := state()
					checkSessionItems(t, db, mysql.New(pool))
					same(t, "the application's session", state(), before)
				})
			}
		})
	}
}

func checkSessionItems(t *testing.T, db *testdb.DB, s source) {
	for _, column := range []string{"name", "né", "code", "raw", "size", "day"} {
		q := &query{Table: "items", Order: orderBy(column + " NULLS FIRST, id")}
		same(t, "by "+column, lastColumn(walkOneByOne(t, s, q)), idsBy(t, db, "SELECT id FROM items ORDER BY `"+column+"`, id"))
	}
	same(t, "by a set", lastColumn(walkOneByOne(t, s, &query{Table: "items", Order: orderBy("flags, id")})), "1 2 3 4 5 6")
	list := func(q query) string {
		q.Table, q.Order = "items", orderBy("id")
		return lastColumn(fetch(t, s, read{Query: &q, Limit: 9}))
	}
	same(t, "text", list(query{Columns: columns("name")}), `  a\' josé 😀 😁`)
	same(t, "empty text", list(query{Where: where("name", connection.Eq, text(""))}), "1 2")
	same(t, "other text", list(query{Where: where("name", connection.Ne, text(""))}), "3 4 5 6")
	same(t, "a list", list(query{Where: where("name", connection.In, text(""), text(`a\'`), text("😁"))}), "1 2 3 6")
	same(t, "a prefix", list(query{Where: where("né", connection.Prefix, text(""))}), "1 2 4 5 6")
	same(t, "a label", list(query{Where: where("size", connection.Ne, text("été"))}), "1 2 5")
	path := connection.Column{Name: "doc", Path: `a\b`, Kind: connection.Text}
	same(t, "a path", list(query{Where: []connection.Condition{{Column: path, Op: connection.Eq, Values: values(text("é"))}}}), "3")
	same(t, "an expression", list(query{Where: where("id", connection.Eq, integer(4)), Columns: []connection.Column{{SQL: "concat(`né`, '😀')"}}}), "É😀")

	nested := &query{Table: "items", Match: columns("parent"), Order: orderBy("id")}
	pages := fetchAll(t, s, read{Query: nested, Equal: values(integer(1)), Limit: 9}, read{Query: nested, Equal: values(integer(2)), Limit: 9})
	same(t, "nested pages", lastColumn(pages[0])+", "+lastColumn(pages[1]), "1 3 5, 2 4 6")

	table, err := s.Table(t.Context(), "items")
	must(t, err)
	var described []string
	for _, c := range table.Columns {
		described = append(described, c.Name+c.Comment+":"+c.Kind.String())
	}
	same(t, "the description", table.Comment+strings.Join(described, " "), "id:int parent:int name:text né:text code:text raw:bytes size:text flags:text day:date doc:json")
}

func TestAnAuthorsSQLKeepsItsMode(t *testing.T) {
	db := testdb.MySQL(t)
	db.Exec(t, "CREATE TABLE items (name varchar(9)); INSERT INTO items VALUES ('a')")
	db.Exec(t, "SET GLOBAL init_connect = 'SET sql_mode = ANSI, NAMES utf8mb4 COLLATE utf8mb4_bin'")
	defer db.Exec(t, "SET GLOBAL init_connect = ''")
	q := &query{Table: "items", Columns: []connection.Column{{SQL: `"name" || ('a' = 'A')`}}}
	same(t, "the value", lastColumn(fetch(t, open(t, mysqlReader(t, db, "", "*")), read{Query: q, Limit: 1})), "a0")
}

func TestTheLastInsertedRowIsNotNull(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	db.Exec(t, "CREATE TABLE items (id int AUTO_INCREMENT PRIMARY KEY)")
	pool := mysqlPool(t, db, "sql_auto_is_null=1&interpolateParams=true")
	s, r := mysql.New(pool), read{Query: &query{Table: "items", Order: orderBy("id"), Where: where("id", connection.IsNull, connection.BoolValue(true))}, Limit: 9}
	fetch(t, s, r)
	_, err := pool.Exec("INSERT INTO items VALUES ()")
	must(t, err)
	same(t, "rows", lastColumn(fetch(t, s, r)), "")
}
