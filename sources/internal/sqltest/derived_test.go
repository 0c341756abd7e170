package sqltest

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func column(name string) connection.Column { return connection.Column{Name: name} }

func condition(c connection.Column, op connection.Op, values ...value) connection.Condition {
	return connection.Condition{Column: c, Op: op, Values: values}
}

func exists(table, from, to string, where connection.Predicate) connection.Exists {
	return connection.Exists{Table: table, From: columns(from), To: columns(to), Where: where}
}

var argumentGap = regexp.MustCompile(`\$x\b`)

// withArgument returns SQL in which each $x is an argument.
func withArgument(sql string, v value) connection.Clause {
	c := connection.Clause{Text: argumentGap.Split(sql, -1)}
	for range c.Text[1:] {
		c.Values, c.Claims = append(c.Values, v), append(c.Claims, "")
	}
	return c
}

func expression(kind connection.Kind, c connection.Clause) connection.Column {
	return connection.Column{Kind: kind, Derived: new(connection.Expression(c))}
}

// stepwise reads a query one row at a time, and spells the last value of each.
func stepwise(t *testing.T, s connection.Source, q *query) string {
	t.Helper()
	var all [][]value
	for after := (bound{}); len(all) < 50; {
		rows := fetch(t, s, read{Query: q, After: after, Limit: 1})
		if len(rows) == 0 {
			break
		}
		all, after = append(all, rows[0]), bound{Values: rows[0][:len(q.Order)]}
	}
	return lastColumn(all)
}

func sortedBy(table string, c connection.Column) *query {
	return &query{Table: table, Order: append([]connection.Key{{Column: c}}, orderBy("id")...)}
}

func passing(t *testing.T, s connection.Source, table string, p connection.Predicate) string {
	t.Helper()
	return lastColumn(fetch(t, s, read{Query: &query{Table: table, Order: orderBy("id"), Filter: p}, Limit: 99}))
}

// A CASE or a subquery makes an enum plain text on MySQL, and drops a collation on SQLite.
func TestADerivedColumnComparesAsItsStoredOneDoes(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		level, word := "integer", "text COLLATE NOCASE"
		low, mid, high := integer(1), integer(2), integer(3)
		switch db.Engine {
		case "postgres":
			db.Exec(t, "CREATE TYPE level AS ENUM ('low', 'mid', 'high')")
			level, word = "level", `text COLLATE "en-x-icu"`
		case "mysql":
			level, word = "enum('low', 'mid', 'high')", "varchar(9) COLLATE utf8mb4_general_ci"
		}
		if db.Engine != "sqlite" {
			low, mid, high = text("low"), text("mid"), text("high")
		}
		db.Exec(t, fmt.Sprintf(`CREATE TABLE things (id integer PRIMARY KEY, level %s, word %s, flag smallint);
			INSERT INTO things VALUES (1, '%s', 'c', 2), (2, '%s', 'B', 0), (3, '%s', 'a', 1), (4, '%[4]s', 'A', 1)`, level, word, high, low, mid))
		s := open(t, db)
		shown := condition(column("id"), connection.Lt, integer(4))
		guarded := func(c connection.Column) connection.Column {
			return connection.Column{Kind: c.Kind, Derived: &connection.Guarded{When: shown, Column: c}}
		}
		related := func(c connection.Column) connection.Column {
			return connection.Column{Kind: c.Kind, Derived: &connection.Related{Row: exists("things", "id", "id", shown), Key: columns("id"), Column: c}}
		}
		both := func(c connection.Column) connection.Column { return related(guarded(c)) }
		for name, derive := range map[string]func(connection.Column) connection.Column{"guarded": guarded, "related": related, "both": both} {
			level, word, flag := derive(column("level")), derive(column("word")), derive(connection.Column{Name: "flag", Kind: connection.Bool})
			same(t, name+" enum", stepwise(t, s, sortedBy("things", level)), "2 3 1 4")
			same(t, name+" collated text", stepwise(t, s, sortedBy("things", word)), "3 2 1 4")
			same(t, name+" Boolean", stepwise(t, s, sortedBy("things", flag)), "2 1 3 4")
			fails := func(c connection.Condition) string { return passing(t, s, "things", connection.Not{Operand: c}) }
			same(t, name+" not above", fails(condition(level, connection.Gt, low)), "2 4")
			same(t, name+" not among", fails(condition(level, connection.In, low, mid)), "1 4")
			same(t, name+" not true", fails(condition(flag, connection.Eq, connection.BoolValue(true))), "2 4")
			same(t, name+" without b", fails(condition(word, connection.Substring, text("b"))), "1 3 4")
		}
	})
}

func TestAnExpressionTakesArgumentsAndClaims(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		loadPosts(t, db)
		s := open(t, db)
		shows := func(c connection.Column) string {
			t.Helper()
			return lastColumn(fetch(t, s, read{Query: &query{Table: "posts", Order: orderBy("id"), Columns: []connection.Column{c}}, Limit: 9}))
		}
		const isMember = "EXISTS (SELECT 1 FROM members m WHERE m.post = posts.id AND m.member = :x)"
		for claim, want := range map[string]string{`7`: "false true false", `"0"`: "true false false", `"7f3a"`: "false false false"} {
			same(t, "membership of "+claim, shows(expression(connection.Bool, rule(t, isMember, claim))), want)
		}
		same(t, "text", shows(expression(connection.Text, withArgument("replace(org, '7', $x)", text("it's")))), "acme it's it'sup")

		for _, c := range []struct {
			sql  string
			kind connection.Kind
			v    value
			want string
		}{
			{"abs(author - $x)", connection.Null, integer(5), "1 3 2"},
			{"abs(author - $x)", connection.Null, integer(0), "2 3 1"},
			{"score * $x", connection.Null, connection.FloatValue(-0.3), "2 1 3"},
			{"CASE WHEN id <> $x THEN org END", connection.Null, integer(2), "3 1 2"},
			{"CASE WHEN id <> $x THEN at END", connection.Time, integer(1), "2 3 1"},
			{"CASE WHEN id = $x THEN token END", connection.UUID, integer(2), "2 1 3"},
		} {
			same(t, fmt.Sprintf("by %s with %s", c.sql, c.v), stepwise(t, s, sortedBy("posts", expression(c.kind, withArgument(c.sql, c.v)))), c.want)
		}

		second := connection.TimeValue(time.Date(2024, 5, 2, 10, 0, 0, 0, time.UTC))
		same(t, "a time", passing(t, s, "posts", withArgument("at >= $x", second)), "2 3")
		same(t, "a list", passing(t, s, "posts", withArgument("id IN ($x) OR id = 9", connection.ListValue(ints(1, 3)...))), "1 3")
		same(t, "not NULL's", passing(t, s, "posts", connection.Not{Operand: withArgument("editor > $x", integer(0))}), "3")
	})
}

func TestSQLInASubquerySeesItsOwnTable(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		loadPosts(t, db)
		s := open(t, db)
		// Both tables have org, which is text in one and an integer in the other.
		same(t, "a shared name", passing(t, s, "posts", exists("members", "id", "post", rule(t, "org = :x", `7`))), "2")
		same(t, "a claim that does not fit", passing(t, s, "posts", exists("members", "id", "post", rule(t, "members.org = :x", `"7up"`))), "")
		same(t, "the same table", passing(t, s, "posts", exists("posts", "author", "id", rule(t, "posts.org = :x", `"acme"`))), "3")
		same(t, "text and an integer", passing(t, s, "posts", exists("members", "org", "member", nil)), "2")

		exact := condition(column("org"), connection.Eq, text("ACME"))
		exact.Claim = true
		same(t, "an exact claim", passing(t, s, "posts", exists("posts", "author", "id", exact)), "")
	})
}

func TestRelatedRowsMayHoldTheirKeyInAnotherType(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		level, word, other := "text", "text", "text"
		switch db.Engine {
		case "postgres":
			db.Exec(t, "CREATE TYPE level AS ENUM ('low', 'high')")
			level = "level"
		case "mysql":
			level, word, other = "enum('low', 'high')", "varchar(9) COLLATE utf8mb4_general_ci", "varchar(9) COLLATE utf8mb4_unicode_ci"
		}
		db.Exec(t, fmt.Sprintf(`CREATE TABLE things (id integer PRIMARY KEY, level %s, word %s); INSERT INTO things VALUES (1, 'low', 'x'), (2, 'high', 'low');
			CREATE TABLE notes (id integer PRIMARY KEY, about %s); INSERT INTO notes VALUES (1, 'low'), (2, '2'), (3, '1st'), (4, 'other')`, level, word, other))
		s := open(t, db)
		for name, want := range map[string]string{"id": "2|2", "level": "1|1", "word": "2|1"} {
			got := passing(t, s, "things", exists("notes", name, "about", nil)) + "|" + passing(t, s, "notes", exists("things", "about", name, nil))
			same(t, name, got, want)
		}

		db.Exec(t, "ALTER TABLE things ADD token "+map[string]string{"postgres": "bytea", "mysql": "binary(16)", "sqlite": "blob"}[db.Engine])
		_, err := open(t, db).Explain(t.Context(), &query{Table: "notes", Filter: exists("things", "about", "token", nil)})
		if err == nil || !strings.Contains(err.Error(), "give them one type") {
			t.Errorf("text joined with bytes: %v", err)
		}
	})
}

func TestAChangeToARelatedTableIsNoticed(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, `CREATE TABLE posts (id integer PRIMARY KEY); INSERT INTO posts VALUES (1), (2);
			CREATE TABLE marks (post integer, mark integer); INSERT INTO marks VALUES (1, 7)`)
		s := open(t, db)
		marked := func(name, mark string) string {
			return passing(t, s, "posts", exists("marks", "id", "post", condition(column(name), connection.Eq, text(mark))))
		}
		same(t, "at first", marked("mark", "7")+"|"+marked("mark", "x"), "1|")
		db.Exec(t, "DROP TABLE marks; CREATE TABLE marks (post integer, mark varchar(9)); INSERT INTO marks VALUES (2, 'x')")
		same(t, "with another type", marked("mark", "x"), "2")
		db.Exec(t, "ALTER TABLE marks ADD note varchar(9); UPDATE marks SET note = 'y'")
		same(t, "with a new column", marked("note", "y"), "2")
	})
}

func TestRelatedRowsAreFoundInAnySpelling(t *testing.T) {
	db := testdb.New(t, "sqlite")
	const id = "7f3a1c52-0000-4000-8000-00000000000a"
	db.Exec(t, fmt.Sprintf(`CREATE TABLE posts (id integer PRIMARY KEY, token uuid); INSERT INTO posts VALUES (1, '%s'), (2, NULL);
		CREATE TABLE marks (token uuid, at datetime); INSERT INTO marks VALUES ('%s', '2024-05-01T09:00:00Z'), (NULL, '2024-05-01 11:00:00')`, id, strings.ToUpper(id)))
	early := condition(column("at"), connection.Lt, connection.TimeValue(time.Date(2024, 5, 1, 10, 0, 0, 0, time.UTC)))
	same(t, "rows", passing(t, open(t, db), "posts", exists("marks", "token", "token", early)), "1")
}

func TestASubstringIgnoresTheCaseOfASCIIInEveryCollation(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		if db.Engine == "postgres" {
			db.Exec(t, "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
		}
		collations := map[string][]string{
			"postgres": {`"C"`, `"en-x-icu"`, `"tr-x-icu"`, "loose"},
			"mysql":    {"utf8mb4_bin", "utf8mb4_general_ci", "utf8mb4_turkish_ci", "latin1_swedish_ci", "latin1_general_cs", "utf16_general_ci"},
			"sqlite":   {"BINARY", "NOCASE", "RTRIM"},
		}
		s := open(t, db)
		for i, collation := range collations[db.Engine] {
			table := fmt.Sprint("words", i)
			fill(t, db, table, "varchar(20) COLLATE "+collation, []string{"'BIG café'", "'big? 100%'", "'a_b'", "NULL"}, false)
			for part, want := range map[string]string{"iG": "1 2", "Fé": "1", "%": "2", "_": "3", "😀": "", "": "1 2 3"} {
				same(t, part+" in "+collation, passing(t, s, table, condition(column("v"), connection.Substring, text(part))), want)
			}
		}
	})
}
