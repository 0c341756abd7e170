package sqltest

import (
	"fmt"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func claimed(column string, claims ...value) []connection.Condition {
	conditions := where(column, connection.In, claims...)
	conditions[0].Claim = true
	return conditions
}

// idsWhere lists the rows of a table that pass some conditions, and checks that a count agrees.
func idsWhere(t *testing.T, s connection.Source, table string, conditions []connection.Condition) string {
	t.Helper()
	q := &query{Table: table, Order: orderBy("id"), Where: conditions}
	rows := fetch(t, s, read{Query: q, Limit: 99})
	counted, err := s.Fetch(t.Context(), []read{{Query: q, Limit: 99, CountOnly: true}})
	must(t, err)
	same(t, "the count", counted[0].Len, len(rows))
	return lastColumn(rows)
}

func TestMySQLClaimsAreExact(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	db.Exec(t, "CREATE TABLE tags (id int PRIMARY KEY); INSERT INTO tags VALUES (1), (2), (3), (4), (5)")
	s := open(t, db)
	for i, collation := range []string{"utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin", "utf8mb3_general_ci", "latin1_swedish_ci", "utf16_unicode_ci"} {
		table := fmt.Sprint("notes", i)
		db.Exec(t, fmt.Sprintf(`CREATE TABLE %s (id int PRIMARY KEY, org varchar(20) COLLATE %s NOT NULL, KEY (org, id));
			INSERT INTO %[1]s VALUES (1, 'ACME'), (2, 'acme'), (3, 'acmé'), (4, 'acme '), (5, '?')`, table, collation))
		for want, claims := range map[string][]value{
			"2": {text("acme")}, "3": {text("acmé")}, "4": {text("acme ")}, "": {text("😀")},
			"1 2": {text("acme"), text("ACME"), text("Acme"), text("😀")},
		} {
			what := fmt.Sprint(collation, claims)
			same(t, what, idsWhere(t, s, table, claimed("org", claims...)), want)
			link := &connection.Link{Table: table, From: columns("id"), To: columns("id"), Where: claimed("org", claims...)}
			same(t, what+" in a link", lastColumn(fetch(t, s, read{Query: &query{Table: "tags", Order: orderBy("id"), Through: link}, Limit: 9})), want)
		}
		find := &query{Table: table, Order: orderBy("id"), Match: columns("org"), MatchClaims: 1}
		found := fetchAll(t, s, read{Query: find, Equal: values(text("acme")), Limit: 1}, read{Query: find, Equal: values(text("Acme")), Limit: 1})
		same(t, collation+" look-ups", []string{lastColumn(found[0]), lastColumn(found[1])}, []string{"2", ""})
	}
	same(t, "a filter keeps the collation", idsWhere(t, s, "notes0", where("org", connection.Eq, text("acme"))), "1 2 3 4")
}

func TestClaimsKeepACollationThatWasChosen(t *testing.T) {
	t.Parallel()
	for engine, typ := range map[string]string{"postgres": "citext", "sqlite": "text COLLATE NOCASE"} {
		db := testdb.New(t, engine)
		if engine == "postgres" {
			db.Exec(t, "CREATE EXTENSION citext")
		}
		db.Exec(t, "CREATE TABLE notes (id integer PRIMARY KEY, org "+typ+"); INSERT INTO notes VALUES (1, 'ACME'), (2, 'acme'), (3, 'zeta')")
		same(t, engine, idsWhere(t, open(t, db), "notes", claimed("org", text("acme"))), "1 2")
	}
}

func TestAClaimIsANumberOnlyInItsPlainSpelling(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE notes (id integer PRIMARY KEY, author bigint); INSERT INTO notes VALUES (1, 7), (2, 1), (3, 0)")
		s := open(t, db)
		for claim, want := range map[value]string{
			integer(7): "1", text("7"): "1", text("007"): "", text("7e0"): "", text("+7"): "", text("7.0"): "", text("0e5"): "",
			text(""): "", connection.BoolValue(true): "", connection.BoolValue(false): "",
		} {
			same(t, claim.String(), idsWhere(t, s, "notes", claimed("author", claim)), want)
		}
	})
}

func TestMySQLEnumsEqualByLabel(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	db.Exec(t, `CREATE TABLE notes (id int PRIMARY KEY, org enum('acme', 'zeta') NOT NULL, KEY (org, id));
		INSERT INTO notes VALUES (1, 'acme'), (2, 'zeta')`)
	s := open(t, db)
	same(t, "before", idsWhere(t, s, "notes", claimed("org", text("zeta"))), "2")
	db.Exec(t, `ALTER TABLE notes MODIFY org enum('acme', 'beta', '', '😀', '?', 'zeta') COLLATE utf8mb4_unicode_520_ci NOT NULL;
		INSERT INTO notes VALUES (3, 'beta'), (4, ''), (5, '😀'), (6, '?'); INSERT IGNORE INTO notes VALUES (7, 'wrong')`)
	for _, c := range []struct {
		op     connection.Op
		labels []value
		want   string
	}{
		{connection.Eq, values(text("zeta")), "2"}, {connection.Eq, values(text("beta")), "3"},
		{connection.Eq, values(text("")), "4 7"}, {connection.Eq, values(text("😀")), "5"}, {connection.Eq, values(text("?")), "6"},
		{connection.Eq, values(text("ZETA")), ""}, {connection.Eq, values(text("1")), ""}, {connection.Eq, values(integer(1)), ""},
		{connection.In, values(text("zeta"), text("😀"), text(""), text("other"), text("2")), "2 4 5 7"},
		{connection.Ne, values(text("zeta")), "1 3 4 5 6 7"}, {connection.Ne, values(text("ZETA")), "1 2 3 4 5 6 7"},
		{connection.Ne, values(text("")), "1 2 3 5 6"},
	} {
		same(t, fmt.Sprint(c.op, c.labels), idsWhere(t, s, "notes", where("org", c.op, c.labels...)), c.want)
	}
	// The catalog hides an emoji, and so its rank.
	for _, q := range []*query{{Table: "notes", Order: orderBy("org, id")}, {Table: "notes", Order: orderBy("id"), Where: where("org", connection.Gt, text("😀"))}} {
		if rows, err := s.Fetch(t.Context(), []read{{Query: q, Limit: 9}}); err == nil {
			t.Errorf("an order by rank gives %v", rows)
		}
	}
}
