package sqltest

import (
	"errors"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestClauseValuesAreBound(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, `CREATE TABLE notes (id integer PRIMARY KEY, tenant integer, owner varchar(30), shared boolean);
			INSERT INTO notes VALUES (1, 7, 'ann', false), (2, 7, 'o''b', true), (3, 8, 'ann', false), (4, 0, NULL, false)`)
		s := open(t, db)
		for _, c := range []struct {
			sql    string
			values []value
			want   string
		}{
			{"tenant = :", ints(7), "1 2"},
			{"tenant = :", values(text("8")), "3"},
			{"tenant = :", values(null), ""},
			{"owner = :", values(text("o'b")), "2"},
			{"owner = :", values(text(`\' OR 1=1 -- `)), ""},
			{"owner = :", ints(0), ""},
			{"shared = :", values(connection.BoolValue(true)), "2"},
			{"shared OR owner = : -- a comment", values(text("ann")), "1 2 3"},
			{": IS NOT NULL AND tenant = :", values(text("x"), integer(8)), "3"},
			{": IS NULL", values(null), "1 2 3 4"},
			{": = 'admin' OR tenant = 0", values(text("guest")), "4"},
			{"tenant IN (:)", values(connection.ListValue(ints(8, 0)...)), "3 4"},
			{"tenant IN (:)", values(connection.ListValue()), ""},
			{"notes.owner <> 'why?' AND tenant = :", ints(8), "3"},
		} {
			q := &query{Table: "notes", Order: orderBy("id"), SQL: []connection.Clause{{Text: strings.Split(c.sql, ":"), Values: c.values}}}
			// The bound shows that an OR in the clause reaches no further.
			same(t, c.sql, lastColumn(fetch(t, s, read{Query: q, After: bound{Values: ints(0)}, Limit: 9})), c.want)
			same(t, c.sql+", past the end", lastColumn(fetch(t, s, read{Query: q, After: bound{Values: ints(4)}, Limit: 9})), "")
		}
	})
}

func TestPathsAndExpressionsGiveEachKind(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, `CREATE TABLE docs (id integer PRIMARY KEY, doc json, name varchar(9)); INSERT INTO docs VALUES (1, '{
			"ok": true, "n": -9007199254740993, "f": 0.1, "price": "12.5", "s": "é", "word": "null", "none": null, "it''s $?": 1, "at": "2024-05-01T10:00:00Z",
			"on": "2024-05-01", "id": "7fffffff-0000-4000-8000-000000000001", "tags": ["a", "b"], "list": [[5]]}', 'Ann'), (2, '{}', NULL)`)
		s := open(t, db)
		at := func(path string, kind connection.Kind) connection.Column {
			return connection.Column{Name: "doc", Path: path, Kind: kind, Item: aText}
		}
		for c, want := range map[connection.Column]string{
			at("ok", aBool): "true", at("n", anInt): "-9007199254740993", at("f", aFloat): "0.1", at("price", aDecimal): "12.5",
			at("s", aText): "é", at("word", aText): "null", at("it's $?", anInt): "1", at("at", aTime): "2024-05-01T10:00:00Z",
			at("on", aDate): "2024-05-01", at("id", aUUID): "7fffffff-0000-4000-8000-000000000001", at("tags", aList): "[a, b]",
			at("list.0", someJSON): "[5]", at("list.0.0", anInt): "5", at("none", aText): "NULL", at("none", someJSON): "NULL",
			{SQL: "lower(name)", Kind: aText}: "ann", {SQL: "length(name) * 2", Kind: anInt}: "6", {SQL: "name > 'A' -- why", Kind: aBool}: "true",
		} {
			q := &query{Table: "docs", Order: orderBy("id"), Columns: []connection.Column{c}}
			rows := fetch(t, s, read{Query: q, Limit: 9})
			same(t, c.String(), lastColumn(rows), want+" NULL")
			info, err := s.Column(t.Context(), "docs", c)
			must(t, err)
			same(t, "kind of "+c.String(), info.Kind, c.Kind)
			switch v := rows[0][1]; {
			case v.IsNull() || c.Kind == someJSON:
				continue
			case c.Kind == aList:
				q.Where = []connection.Condition{{Column: c, Op: connection.Contains, Values: v.Items()}}
			default:
				q.Where = []connection.Condition{{Column: c, Op: connection.Eq, Values: values(v)}}
			}
			same(t, "filter on "+c.String(), lastColumn(fetch(t, s, read{Query: q, Limit: 9})), want)
		}
	})
}

func TestOnlyTheDatabaseComparesInACollation(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		collation := map[string]string{"postgres": "caseless", "mysql": "utf8mb4_general_ci", "sqlite": "NOCASE"}[db.Engine]
		if db.Engine == "postgres" {
			db.Exec(t, postgresTypes)
		}
		db.Exec(t, `CREATE TABLE people (id integer PRIMARY KEY, a integer NOT NULL, name varchar(9) COLLATE `+collation+` NOT NULL);
			INSERT INTO people VALUES (1, 0, 'b'), (2, 0, 'A'), (3, 0, 'a'), (4, 0, 'C%'), (5, 0, 'Cx')`)
		createIndexes(t, db, "people (name, id)")
		s := open(t, db)
		answers, err := s.Fetch(t.Context(), []read{{Query: &query{Table: "people", Order: orderBy("a, name, id")}, Limit: 1}})
		must(t, err)
		same(t, "opaque keys", answers[0].Opaque, 2)
		for want, conditions := range map[string][]connection.Condition{
			"2 3 1":   where("name", connection.In, text("a"), text("A"), text("B")),
			"4":       where("name", connection.Prefix, text("C%")),
			"3":       where("name", connection.Prefix, text("a")),
			"1 4 5":   where("name", connection.Gte, text("B")),
			"2 3 1 4": where("name", connection.Ne, text("cX")),
		} {
			q := &query{Table: "people", Order: orderBy("name, id"), Where: conditions}
			same(t, string(conditions[0].Op), lastColumn(fetch(t, s, read{Query: q, After: bound{Values: values(text("a"), integer(0))}, Limit: 9})), want)
		}
		named := &query{Table: "people", Order: orderBy("id"), Match: columns("name")}
		level := fetchAll(t, s, read{Query: named, Equal: values(text("B")), Limit: 9}, read{Query: named, Equal: values(text("a")), Limit: 9})
		same(t, "matches", []string{lastColumn(level[0]), lastColumn(level[1])}, []string{"1", "2 3"})
	})
}

func TestLargeLevelsAndLists(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, p integer NOT NULL, a integer, b integer); INSERT INTO items SELECT i, i % 700, 1, 1 FROM "+numbers(1400))
		createIndexes(t, db, "items (p, a, b, id)")
		s := open(t, db)
		nested, lookUp := &query{Table: "items", Order: orderBy("id"), Match: columns("p")}, &query{Table: "items", Match: columns("id"), Columns: columns("p")}
		var reads []read
		var want, all []value
		for i := 1; i < 700; i++ {
			reads = append(reads, read{Query: nested, Equal: ints(i), After: bound{Values: ints(700)}, Limit: 5}, read{Query: lookUp, Equal: ints(i + 700), Limit: 1})
			want, all = append(want, ints(i+700, i)...), append(all, integer(i))
		}
		var got []value
		for _, rows := range fetchAll(t, s, reads...) {
			for _, row := range rows {
				got = append(got, row...)
			}
		}
		same(t, "levels", got, want)
		for _, n := range []int{100, 699} { // at the most values that each get their own ranges, and beyond
			q := &query{Table: "items", Order: orderBy("a, b, id"), Where: where("p", connection.In, all[:n]...)}
			q.Order[1].NullsFirst = db.Engine != "postgres"
			same(t, "IN", lastColumn(fetch(t, s, read{Query: q, After: bound{Values: ints(1, 1, 699)}, Limit: 3})), "701 702 703")
		}
	})
}

func TestLookUpsByEachKindOfKey(t *testing.T) {
	t.Parallel()
	for engine, keys := range map[string][]columnType{
		"postgres": {{sql: "numeric", values: "1.50 | 2"}, {sql: "uuid", values: uuids}, {sql: "date", values: "'2024-05-01' | 'infinity'"}, {sql: "char(3)", values: "'a' | 'b'"}},
		"mysql":    {{sql: "varbinary(9)", values: "X'00' | X'ff'"}, {sql: "bigint unsigned", values: "1 | 18446744073709551615"}, {sql: "decimal(4,2)", values: "1.5 | 2"}},
		"sqlite":   {{sql: "BLOB", values: "X'00' | X'ff'"}, {sql: "REAL", values: "1.5 | 2"}, {sql: "DATE", values: "'2024-05-01' | '2024-05-02'"}},
	} {
		db := testdb.New(t, engine)
		for _, key := range keys {
			db.Exec(t, "DROP TABLE IF EXISTS keyed; CREATE TABLE keyed (k "+key.sql+" PRIMARY KEY); INSERT INTO keyed VALUES ("+strings.ReplaceAll(key.values, " | ", "), (")+")")
			s, q := open(t, db), &query{Table: "keyed", Match: columns("k"), Columns: columns("k")}
			var reads []read
			for _, row := range fetch(t, s, read{Query: &query{Table: "keyed", Order: orderBy("k DESC")}, Limit: 9}) {
				reads = append(reads, read{Query: q, Equal: row, Limit: 1})
			}
			for i, rows := range fetchAll(t, s, reads...) {
				same(t, engine+" "+key.sql, rows, [][]value{reads[i].Equal})
			}
		}
	}
}

func wantCode(t *testing.T, s source, r read, code connection.Code, words string) {
	t.Helper()
	_, err := s.Fetch(t.Context(), []read{r})
	if e, ok := errors.AsType[*connection.Error](err); !ok || e.Code != code || !strings.Contains(e.Message, words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}

func TestAValueThatTheServerRefusesIsBadInput(t *testing.T) {
	t.Parallel()
	for c, engine := range map[[2]string]string{
		{"inet", "nowhere"}: "postgres", {"tsvector", "'"}: "postgres", {"varchar(9) CHARACTER SET latin1", "😀"}: "mysql",
	} {
		db := testdb.New(t, engine)
		db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, v "+c[0]+")")
		q := &query{Table: "items", Order: orderBy("id"), Where: where("v", connection.Eq, text(c[1]))}
		wantCode(t, open(t, db), read{Query: q, Limit: 1}, connection.BadUserInput, "correct the argument")
	}
}

func TestOddTextFindsNothing(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, v varchar(9)); INSERT INTO items VALUES (1, 'a')")
		s := open(t, db)
		for _, odd := range []string{"a\x00b", "a\xff", "\U0010FFFF"} {
			for _, op := range []connection.Op{connection.Eq, connection.In, connection.Prefix} {
				same(t, string(op), fetch(t, s, read{Query: &query{Table: "items", Order: orderBy("id"), Where: where("v", op, text(odd))}, Limit: 1}), nil)
			}
		}
	})
}

func TestSQLiteChecksTheSpellingOfSortValues(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	db.Exec(t, "CREATE TABLE items (id INTEGER PRIMARY KEY, at DATETIME, n INTEGER)")
	s := open(t, db)
	ten, err := connection.Parse(aTime, "2024-05-01T10:00:00Z")
	must(t, err)
	late := read{Query: &query{Table: "items", Order: orderBy("at, id"), Where: where("at", connection.Gt, ten)}, Limit: 9}
	same(t, "with no rows", fetch(t, s, late), nil)

	db.Exec(t, "INSERT INTO items VALUES (1, '2024-05-01 09:00:00', 1), (2, '2024-05-01 11:00:00', '')")
	same(t, "learned from the first rows", lastColumn(fetch(t, s, late)), "2")

	db.Exec(t, "INSERT INTO items VALUES (3, '2024-05-01T08:00:00.5Z', 3)")
	same(t, "with another spelling", lastColumn(fetch(t, s, late)), "2")
	byNumber := read{Query: &query{Table: "items", Order: orderBy("n, id")}, Limit: 9}
	wantCode(t, s, byNumber, connection.SourceUnavailable, `column "n" of "items" holds a sort value that is not a number`)
	if _, err := s.Fetch(t.Context(), []read{byNumber}); !strings.Contains(errors.Unwrap(err).Error(), `column "n"`) {
		t.Errorf("the cause, which is logged, does not name the column: %v", errors.Unwrap(err))
	}
	shown := fetch(t, s, read{Query: &query{Table: "items", Order: orderBy("id"), Columns: columns("at")}, Limit: 9})
	same(t, "any spelling can be shown", lastColumn(shown), "2024-05-01T09:00:00Z 2024-05-01T11:00:00Z 2024-05-01T08:00:00.5Z")
}

func TestSQLiteComparesTextAsTextWhateverItsAffinity(t *testing.T) {
	t.Parallel()
	for _, declared := range []string{"DATE", "STRING", "STRING COLLATE NOCASE"} {
		db := testdb.SQLite(t)
		db.Exec(t, "CREATE TABLE items (id INTEGER PRIMARY KEY, v "+declared+"); INSERT INTO items VALUES (1, '2023-12-31'), (2, '2024-01-01'), (3, '2025-01-01')")
		s := open(t, db)
		for op, want := range map[connection.Op]string{connection.Prefix: "2", connection.Gte: "2 3", connection.Gt: "2 3", connection.Lt: "1", connection.Lte: "1"} {
			test := connection.Condition{Column: connection.Column{Name: "v", Kind: aText}, Op: op, Values: values(text("2024"))}
			q := &query{Table: "items", Order: orderBy("id"), Where: []connection.Condition{test}}
			same(t, declared+" "+string(op), lastColumn(fetch(t, s, read{Query: q, Limit: 9})), want)
		}
	}
}

func TestPostgresFindsItemsThatHaveNoEquality(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE TABLE items (id integer PRIMARY KEY, docs json[], points point[]);
		INSERT INTO items VALUES (1, '{}', '{}'), (2, ARRAY['[1,  2]'::json], ARRAY[point(1, 2)])`)
	s := open(t, db)
	for column, item := range map[string]value{"docs": connection.JSONValue("[1,2]"), "points": text("(1,2)")} {
		q := &query{Table: "items", Order: orderBy("id"), Where: where(column, connection.Contains, item)}
		same(t, column, lastColumn(fetch(t, s, read{Query: q, Limit: 9})), "2")
	}
}
