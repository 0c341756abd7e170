package sqltest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

var claimGap = regexp.MustCompile(`:x\b`)

// rule returns a condition in which each :x is a claim, given as JSON.
func rule(t *testing.T, sql, claim string) connection.Clause {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(claim))
	decoder.UseNumber()
	var decoded any
	must(t, decoder.Decode(&decoded))
	v, _ := scalar.Plain(decoded)
	if list, ok := decoded.([]any); ok {
		items := make([]value, len(list))
		for i, item := range list {
			items[i], _ = scalar.Plain(item)
		}
		v = connection.ListValue(items...)
	}
	pieces := claimGap.Split(sql, -1)
	return connection.Clause{Text: pieces, Values: slices.Repeat(values(v), len(pieces)-1), Claims: slices.Repeat([]string{"x"}, len(pieces)-1)}
}

func postsWhere(clause connection.Clause) read {
	return read{Query: &query{Table: "posts", Order: orderBy("id"), SQL: []connection.Clause{clause}}, Limit: 9}
}

func loadPosts(t *testing.T, db *testdb.DB) {
	timeType, uuidType := "timestamp", "uuid"
	if db.Engine == "mysql" {
		timeType, uuidType = "datetime", "char(36)"
	}
	db.Exec(t, `CREATE TABLE posts (id integer PRIMARY KEY, author bigint, editor bigint, org varchar(20), open boolean,
		price decimal(5,2), score double precision, day date, at `+timeType+`, token `+uuidType+`);
	INSERT INTO posts VALUES
		(1, 7, 1234567890123456789, 'acme', true, 1.50, 0.1, '2024-05-01', '2024-05-01 10:00:00', '7f3a1c52-0000-4000-8000-000000000001'),
		(2, 0, 1234567890123456790, '7', false, 7.00, 7, '2024-05-02', '2024-05-02 10:00:00', '7f3a1c52-0000-4000-8000-000000000002'),
		(3, 1, NULL, '7up', false, 0.00, 0, '2024-05-03', '2024-05-03 10:00:00', NULL);
	CREATE TABLE members (post integer, member bigint, org integer);
	INSERT INTO members VALUES (1, 0, 0), (2, 7, 7)`)
}

// noIntegers are claims that are no integer, though an engine may take them for 7, 1 or 0.
var noIntegers = []string{`"7f3a1c52"`, `"auth0|64"`, `""`, `" 7"`, `"7 "`, `"07"`, `"7e0"`, `"0x7"`, `[]`, `["7x"]`, `true`, `false`, `null`}

func TestAClaimThatDoesNotFitIsNull(t *testing.T) {
	// Each rule compares the claim with an integer. The rows are those for 7 and for "7".
	rules := []struct{ engines, sql, want string }{
		{"", "author = :x", "1"}, {"", ":x=posts.author", "1"}, {"", "((author)) = (:x) -- why", "1"},
		{"", "author <> :x", "2 3"}, {"", "NOT author = :x", "2 3"}, {"", "NOT (:x = author)", "2 3"},
		{"", "author < :x", "2 3"}, {"", ":x > author", "2 3"}, {"", ":x > 3", "1 2 3"}, {"", ":x <> 3", "1 2 3"},
		{"", "author IN (:x)", "1"}, {"", "author NOT IN (:x)", "2 3"}, {"", "author IN (99, :x)", "1"},
		{"", ":x IN (author, editor)", "1"}, {"", ":x NOT IN (author, editor)", "2"},
		{"", "author BETWEEN 1 AND :x AND id > 0", "1 3"}, {"", ":x BETWEEN author AND editor", "1 2"},
		{"", "(id, author) = (1, :x)", "1"}, {"", "author = coalesce(:x, -1)", "1"}, {"", "coalesce(author, 0) = :x", "1"},
		{"", "author = :x - 6", "3"}, {"", "author + 7 = :x", "2"}, {"", "CASE author WHEN :x THEN true ELSE false END", "1"},
		{"", "CASE WHEN author = :x THEN 1 END = 1", "1"}, {"", "author = CASE WHEN id > 0 THEN :x ELSE -1 END", "1"},
		{"", "author = CAST(:x AS DECIMAL(20))", "1"}, {"", "org = 'a:b(' OR /* ) */ author = :x", "1"},
		{"", "EXISTS (SELECT 1 FROM members m WHERE m.post = posts.id AND m.member = :x)", "2"},
		{"", "id IN (SELECT post FROM members WHERE org = :x)", "2"}, // the org of members is a number
		{"", "id IN (SELECT post FROM posts AS p LEFT JOIN members ON members.post = p.id WHERE members.org = :x)", "2"},
		{"", "id IN (SELECT post FROM members m WHERE abs(m.member) = :x)", "2"},
		{"", "id IN (SELECT d.post FROM (SELECT post, member AS org FROM members) d WHERE org = :x)", "2"},
		{"", "EXISTS (SELECT 1 FROM members WHERE post = id AND author = :x)", "1"},
		{"", ":x IN (SELECT member FROM members WHERE post = posts.id)", "2"},
		{"", "(id, :x) IN (SELECT post, member FROM members)", "2"},
		{"", "(SELECT max(member) FROM members WHERE post = posts.id) = :x", "2"},
		{"", "id IN (WITH mine AS (SELECT post FROM members WHERE member = :x) SELECT post FROM mine)", "2"},
		{"mysql", "author = CAST(:x AS SIGNED)", "1"}, {"mysql", "author = CONVERT(:x, UNSIGNED)", "1"},
		{"mysql", `org = 'it\'s (' || ` + "`author` = :x # why", "1"},
		{"mysql sqlite", "author = CAST(:x AS CHAR)", "1"}, {"mysql sqlite", "author = trim(:x)", "1"},
		{"postgres sqlite", "author = CAST(:x AS integer)", "1"}, {"postgres", "author = :x::int2", "1"},
		{"postgres", ":x = ANY(ARRAY[author, editor])", "1"}, {"postgres", "int8eq(author, :x)", "1"},
	}
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		loadPosts(t, db)
		s := open(t, db)
		for _, r := range rules {
			if r.engines != "" && !strings.Contains(r.engines, db.Engine) {
				continue
			}
			t.Run(r.sql, func(t *testing.T) {
				for _, claim := range []string{`7`, `"7"`} {
					same(t, claim, lastColumn(fetch(t, s, postsWhere(rule(t, r.sql, claim)))), r.want)
				}
				for _, claim := range noIntegers {
					want := ""
					if claim == `[]` && strings.Contains(r.sql, "NOT IN (:x)") { // there it fits, and rules out nothing
						want = "1 2 3"
					}
					same(t, claim, lastColumn(fetch(t, s, postsWhere(rule(t, r.sql, claim)))), want)
				}
			})
		}
	})
}

func TestClaimsOfEachType(t *testing.T) {
	cases := []struct{ engines, sql, claim, want string }{
		{"", ":x IN (author, editor)", `1234567890123456789`, "1"}, {"", ":x IN (author, editor)", `"1234567890123456790"`, "2"},
		{"", "editor IN (:x)", `[1234567890123456789, "5"]`, "1"}, {"", "editor + 0 = :x", `1234567890123456789`, "1"},
		{"", "author <> :x", `99999999999999999999`, ""}, {"", "id = :x", `4294967297`, ""}, {"", "id < :x", `4294967297`, "1 2 3"},
		{"", "author = :x", `7.0`, "1"}, {"", "author = :x", `7.4`, ""}, {"", "author <> :x", `7.4`, ""}, {"", "author = :x", `[7]`, ""},
		{"", "author >= :x", `0.5`, "1 3"}, {"", "author <= :x", `0.5`, "2"}, {"", ":x > 3", `3.5`, "1 2 3"},
		{"", "author IN (:x)", `[7, "0x", "1"]`, "1 3"}, {"", "author NOT IN (:x)", `[7, "1"]`, "2"}, {"", "author NOT IN (:x)", `[7, "a"]`, ""},
		{"", "author NOT IN (:x)", `[]`, "1 2 3"}, {"", "NOT (author in ( :x ))", `[]`, "1 2 3"}, {"", "author NOT IN (:x)", `null`, ""},
		{"", "author NOT IN (7, :x)", `[]`, "2 3"}, {"", "author NOT IN (:x, 7)", `[]`, "2 3"}, {"", "author NOT IN (:x, :x)", `[]`, "1 2 3"},
		{"", "author IN (:x) OR 'admin' IN (:x)", `[]`, ""}, {"", "'banned' NOT IN (:x)", `[]`, "1 2 3"},
		{"", ":x IN (author, org)", `"acme"`, "1"}, {"", ":x IN (author, org)", `7`, "1 2"}, {"", ":x IN (author, org)", `"7up"`, "3"},
		{"", "org = :x", `7`, "2"}, {"", "org = :x", `0`, ""}, {"", "org = :x", `false`, ""}, {"", "org <> :x", `["acme"]`, ""},
		{"", "lower(org) = lower(:x)", `"ACME"`, "1"}, {"", "org LIKE :x", `"7%"`, "2 3"}, {"", "substr(org, 1, 1) = :x", `7`, "2 3"},
		{"", ":x = 'admin'", `"admin"`, "1 2 3"}, {"", ":x = 'admin'", `"Admin"`, ""}, {"", ":x = 'admin'", `"admin "`, ""},
		{"", ":x = 'admin'", `0`, ""}, {"", ":x = 'admin'", `false`, ""}, {"", ":x IN ('admin', 'staff')", `"staff"`, "1 2 3"},
		{"", "'admin' IN (:x)", `["a", "admin"]`, "1 2 3"}, {"", "'admin' IN (:x)", `[0, false, "ADMIN"]`, ""},
		{"", "coalesce(:x, 'guest') = 'admin'", `"admin"`, "1 2 3"},
		{"", ":x IS NULL", `null`, "1 2 3"}, {"", ":x IS NULL OR author = :x", `"a"`, ""}, {"", ":x IS NOT NULL", `[]`, "1 2 3"},
		{"", "open = :x", `true`, "1"}, {"", "open = :x", `"false"`, "2 3"}, {"", "open = :x", `"no way"`, ""}, {"", "open = :x", `1`, "1"},
		{"", ":x OR open", `true`, "1 2 3"}, {"", ":x OR open", `"1st"`, "1"}, {"", "NOT :x", `"a"`, ""}, {"", ":x", `7`, ""},
		{"", "author = CASE WHEN :x THEN 1 ELSE 0 END", `true`, "3"}, {"", "lower(:x) = 'admin'", `"Admin"`, "1 2 3"},
		{"mysql", "org = :x AND org = CAST(:x AS BINARY)", `"acme"`, "1"},
		{"", ":x = TRUE", `true`, "1 2 3"}, {"", ":x IS TRUE", `"1st"`, ""}, {"mysql sqlite", ":x = 1", `true`, "1 2 3"},
		{"", "price = :x", `1.5`, "1"}, {"", "price = :x", `"1.50"`, "1"}, {"", "price = :x", `1.501`, ""}, {"", "price = :x", `"free"`, ""},
		{"", "price < :x", `10000`, "1 2 3"}, {"", "price >= :x", `1.501`, "2"},
		{"", "score = :x", `0.1`, "1"}, {"", "score < :x", `"NaN"`, ""}, {"", "score = :x", `"none"`, ""},
		{"", "day = :x", `"2024-05-01"`, "1"}, {"", "day = :x", `"2024-05-01x"`, ""}, {"", "day = :x", `20240501`, ""},
		{"", "day < :x", `"soon"`, ""}, {"", "day <> :x", `"2024-02-30"`, ""},
		{"", "day >= :x", `"2024-05-02T00:00:01Z"`, "3"}, {"", "day <= :x", `"2024-05-02T00:00:01Z"`, "1 2"},
		{"", "at = :x", `"2024-05-02T12:00:00+02:00"`, "2"}, {"", "at = :x", `"2024-05-02 10:00:00"`, "2"},
		{"", "at < :x", `"2024-05-02T10:00:00.000000001Z"`, "1 2"}, {"", "at > :x", `0`, ""},
		{"", "token = :x", `"7f3a1c52-0000-4000-8000-000000000002"`, "2"}, {"", "token = :x", `7`, ""},
		{"postgres sqlite", "token <> :x", `"auth0|64"`, ""},
		{"", "'acme' = CAST(:x AS CHAR(4))", `"acme"`, "1 2 3"}, {"", "'acme' = CAST(:x AS CHAR(4))", `"acme corp"`, ""},
		{"mysql sqlite", "org = CAST(:x AS CHAR)", `7`, "2"}, {"mysql sqlite", "org = CAST(:x AS CHAR)", `0`, ""},
		{"", "price = CAST(:x AS DECIMAL(5,2))", `1.501`, ""}, {"mysql postgres", "day = CAST(:x AS DATE)", `"2024-05-01 or so"`, ""},
		{"mysql postgres", "day = CAST(:x AS DATE)", `"2024-05-01"`, "1"},
		{"mysql", "JSON_CONTAINS(:x, JSON_QUOTE(org))", `["acme", "7up"]`, "1 3"}, {"mysql", "FIND_IN_SET(org, :x)", `"acme,7"`, "1 2"},
		{"mysql", "org = :x AND org = CAST(:x AS BINARY)", `"ACME"`, ""},
		{"sqlite", "author IN (SELECT value FROM json_each(:x))", `[7, 1]`, "1 3"},
		{"postgres", "author = ANY(:x)", `[7, "a", "1"]`, "1 3"}, {"postgres", "author = ANY(:x)", `"a"`, ""},
		{"postgres", "to_jsonb(org) <@ :x", `["acme"]`, "1"}, {"postgres", "org = :x", `"acme\u0000"`, ""},
	}
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		loadPosts(t, db)
		s := open(t, db)
		for _, c := range cases {
			if c.engines != "" && !strings.Contains(c.engines, db.Engine) {
				continue
			}
			t.Run(c.sql+" with "+c.claim, func(t *testing.T) {
				same(t, "rows", lastColumn(fetch(t, s, postsWhere(rule(t, c.sql, c.claim)))), c.want)
			})
		}
	})
}

func TestAClaimOfUnknownTypeIsRefused(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"mysql", "sqlite"} {
		db := testdb.New(t, engine)
		loadPosts(t, db)
		s := open(t, db)
		r := postsWhere(rule(t, "author = sign(:x)", `"7f3a"`))
		_, readErr := s.Fetch(t.Context(), []read{r})
		_, checkErr := s.Explain(t.Context(), r.Query)
		for _, err := range []error{readErr, checkErr} {
			if err == nil || !strings.Contains(err.Error(), `the claim "x": state it with CAST`) {
				t.Errorf("%s gives %v", engine, err)
			}
		}
		stated := "author = sign(CAST(:x AS DECIMAL(20)))"
		same(t, "a claim that fits", lastColumn(fetch(t, s, postsWhere(rule(t, stated, `7`)))), "3")
		same(t, "one that does not", lastColumn(fetch(t, s, postsWhere(rule(t, stated, `"7f3a"`)))), "")
	}
}

func TestMySQLDoesNotCoerceAnApplicationsValues(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	loadPosts(t, db)
	s := open(t, db)
	for _, c := range []struct {
		sql   string
		value value
		want  string
	}{
		{"author = :x", text("7"), "1"}, {"author = :x", text("7f3a"), ""}, {"author = :x", connection.BoolValue(true), "3"},
		{":x IN (author, editor)", integer(1234567890123456789), "1"}, {"author > :x", connection.FloatValue(0.5), "1 3"},
		{"org = :x", connection.BoolValue(false), ""}, {"org = :x", connection.FloatValue(7), "2"},
		{"author = sign(:x)", integer(5), "3"}, {":x = 'ADMIN'", text("admin"), "1 2 3"},
	} {
		clause := connection.Clause{Text: claimGap.Split(c.sql, -1), Values: values(c.value)}
		same(t, c.sql+" with "+c.value.String(), lastColumn(fetch(t, s, postsWhere(clause))), c.want)
	}
}

func TestClaimsSeek(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, `CREATE TABLE posts (id integer PRIMARY KEY, author bigint NOT NULL, org varchar(20) NOT NULL, team varchar(20) NOT NULL);
			INSERT INTO posts SELECT i, i % 5000, concat('org', i % 5000), concat('team', i % 2) FROM `+numbers(10_000)+" ORDER BY 1")
		createIndexes(t, db, "posts (author, id)", "posts (org, id)", "posts (team, id)")
		db.Exec(t, map[string]string{"postgres": "ANALYZE", "sqlite": "ANALYZE", "mysql": "ANALYZE TABLE posts"}[db.Engine])
		m := newMeter(t, db)
		bySQL := func(column, claim string) read {
			r := postsWhere(rule(t, column+" = :x", claim))
			r.Query.Order = orderBy(column + ", id")
			return r
		}
		byField := func(claims ...value) read {
			return read{Query: &query{Table: "posts", Order: orderBy("id"), Where: claimed("team", claims...)}, After: bound{Values: ints(5000)}, Limit: 9}
		}
		for name, r := range map[string]read{
			"a number": bySQL("author", `"4999"`), "text": bySQL("org", `"org4999"`),
			"a field": byField(text("team1")), "a field and a list": byField(text("team1"), text("team0")),
		} {
			if work := m.worst(t, r); work > 2*m.perPage {
				t.Errorf("%s takes %d, and two seeks at most %d", name, work, 2*m.perPage)
			}
		}
	})
}

func TestAClaimFollowsAChangeOfTypeInASubquery(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	loadPosts(t, db)
	db.Exec(t, "ALTER TABLE members MODIFY member varchar(20)")
	s := open(t, db)
	r := postsWhere(rule(t, "id IN (SELECT post FROM members WHERE member = :x)", `"7f3a"`))
	same(t, "as text", lastColumn(fetch(t, s, r)), "")
	db.Exec(t, "ALTER TABLE members MODIFY member bigint")
	same(t, "as a number", lastColumn(fetch(t, s, r)), "")
}

func TestClaimsAgainstEnums(t *testing.T) {
	t.Parallel()
	for engine, script := range map[string]string{
		"postgres": "CREATE TYPE role AS ENUM ('admin', 'guest'); CREATE TABLE posts (id integer PRIMARY KEY, role role)",
		"mysql":    "CREATE TABLE posts (id integer PRIMARY KEY, role enum('admin', 'guest'), KEY (role))",
	} {
		db := testdb.New(t, engine)
		db.Exec(t, script+"; INSERT INTO posts VALUES (1, 'admin'), (2, 'guest')")
		s := open(t, db)
		for claim, want := range map[string]string{`"guest"`: "2", `1`: "", `"1"`: "", `true`: "", `"owner"`: ""} {
			r := postsWhere(rule(t, "role = :x", claim))
			same(t, engine+" "+claim, lastColumn(fetch(t, s, r)), want)
			r.Query.Order = orderBy("role, id")
			same(t, engine+" "+claim+" by the index", lastColumn(fetch(t, s, r)), want)
		}
	}
}

func TestClaimsAgainstSQLitesLooseColumns(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	db.Exec(t, `CREATE TABLE posts (id integer PRIMARY KEY, untyped, mixed, empty, expires DATETIME, doc JSON);
		INSERT INTO posts VALUES (1, 7, 7, NULL, 1700000000, '{"level": 2}'), (2, 8, 'ann', NULL, 1800000000, '{"level": 5}')`)
	s := open(t, db)
	for _, c := range []struct{ sql, claim, want string }{
		{"untyped = :x", `"7"`, "1"}, {"untyped < :x", `"a"`, ""}, {"mixed = :x", `7`, "1"}, {"mixed = :x", `"ann"`, "2"},
		{"empty IS :x", `"ann"`, ""}, {"expires > :x", `1750000000`, "2"}, {"expires > :x", `"2025-01-01T00:00:00Z"`, "2"},
		{"doc ->> 'level' <= :x", `"3"`, "1"}, {"doc ->> 'level' <= :x", `"top"`, ""},
	} {
		same(t, c.sql+" with "+c.claim, lastColumn(fetch(t, s, postsWhere(rule(t, c.sql, c.claim)))), c.want)
	}
}
