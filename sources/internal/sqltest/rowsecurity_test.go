package sqltest

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/postgres"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

func withSession(t *testing.T, source *postgres.Source, session postgres.Session) *postgres.Source {
	t.Helper()
	asCaller, err := source.WithSession(session)
	must(t, err)
	return asCaller
}

func callerOf(s connection.Source, claims map[string]any) *caller.Identity {
	return caller.SessionsOf(map[string]connection.Source{"main": s}).Caller(claims)
}

func readingAs(s connection.Source, claims map[string]any) connection.Source {
	return callerOf(s, claims).Reading(s)
}

// asReader returns a source whose login role has no privileges, and whose callers may read every table.
func asReader(t *testing.T, db *testdb.DB) *postgres.Source {
	reader := db.Role(t, "reader", "")
	db.Exec(t, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO "+reader)
	return withSession(t, open(t, db.Login(t, reader)).(*postgres.Source), postgres.Session{"role": {Default: reader}, "app.id": {Claim: "sub"}})
}

func TestTheKitPassesUnderASession(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	loadKit(t, db, true)
	s := asReader(t, db)
	must(t, sourcetest.Check(callerOf(s, nil).Into(t.Context()), s))
}

func TestADeepPageSeeksUnderAPolicy(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE TABLE notes (id integer PRIMARY KEY, owner integer NOT NULL, room integer NOT NULL, at timestamptz NOT NULL);
		INSERT INTO notes SELECT i, i % 4, i % 3, to_timestamp(i / 10) FROM generate_series(1, 20000) i;
		CREATE INDEX ON notes (at, id); CREATE INDEX ON notes (owner, at, id); CREATE INDEX ON notes (owner, room, at, id); CREATE INDEX ON notes (room, at, id); ANALYZE;
		ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON notes USING (owner = (SELECT current_setting('app.id')::integer));
		CREATE VIEW work AS SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint AS n
			FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')`)
	s := asReader(t, db)
	snapshot, release, err := s.Snapshot(callerOf(s, map[string]any{"sub": 1}).Into(t.Context()))
	must(t, err)
	defer release()
	total := read{Query: &query{Table: "work", Columns: columns("n")}, Limit: 1}
	m := meter{Source: snapshot, work: func() int { return int(fetch(t, snapshot, total)[0][0].Int()) }}
	after := bound{Values: values(connection.TimeValue(time.Unix(1000, 0)), integer(10_005))}
	for _, filter := range [][]connection.Condition{nil, where("room", connection.Eq, integer(2))} {
		page := read{Query: &query{Table: "notes", Order: orderBy("at, id"), Where: filter}, After: after, Limit: 21}
		if rows := m.worst(t, page); rows > 100 {
			t.Errorf("a page of 21 under %v read %d rows", filter, rows)
		}
	}
}

func TestAFetchUnderASessionIsOneRoundTrip(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	odd, even := db.Role(t, "odd", ""), db.Role(t, "even", "")
	db.Exec(t, strings.NewReplacer("ODD", odd, "EVEN", even).Replace(`
		CREATE TABLE items (id integer PRIMARY KEY) WITH (autovacuum_enabled = off); INSERT INTO items SELECT generate_series(1, 9);
		GRANT SELECT ON items TO ODD, EVEN; ALTER TABLE items ENABLE ROW LEVEL SECURITY;
		CREATE POLICY odd ON items TO ODD USING (id % 2 = 1 AND id::text <> current_setting('app.skip'));
		CREATE POLICY even ON items TO EVEN USING (id % 2 = 0)`))
	login := db.Login(t, odd, even)
	log := db.LogStatements(t)
	for name, route := range map[string]*testdb.DB{"direct": login, "pgbouncer": login.PgBouncer(t)} {
		pool, writes := countingPool(t, route.URL)
		s := withSession(t, postgres.New(pool), postgres.Session{"role": {Claim: "role"}, "app.skip": {Claim: "skip"}})
		page := read{Query: &query{Table: "items", Order: orderBy("id")}, Limit: 9}
		fetch(t, readingAs(s, map[string]any{"role": odd}), page) // the first read takes the table's versions

		for range 8 {
			for want, claims := range map[string]map[string]any{
				"1 3 7 9": {"role": odd, "skip": 5}, "1 3 5 7 9": {"role": odd, "skip": "a claim"}, "2 4 6 8": {"role": even},
			} {
				log.Take(t)
				writes.Store(0)
				same(t, name+": rows", lastColumn(fetch(t, readingAs(s, claims), page)), want)
				same(t, name+": round trips", writes.Load(), 1)
				statements := log.Take(t)
				same(t, name+": statements", len(statements), 3) // the settings, the page, and the table's version
				if text := strings.Join(statements, "\n"); strings.Contains(text, "a claim") || strings.Contains(text, odd) {
					t.Errorf("a claim is in the SQL: %s", text)
				}
			}
		}
		if name == "direct" {
			var copies int
			must(t, pool.QueryRow(t.Context(), "SELECT count(*) FROM pg_prepared_statements WHERE statement LIKE '%LIMIT 9'").Scan(&copies))
			same(t, "prepared statements, one for each role", copies, 2)
		}
		if _, err := s.Fetch(t.Context(), []read{page}); err == nil || !strings.Contains(err.Error(), "who the caller is") {
			t.Errorf("a read for nobody gave %v", err)
		}
	}
}

func TestTheRolesOfASessionMustBeGranted(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	member := db.Role(t, "member", "")
	login := db.Login(t)
	for want, role := range map[string]postgres.Setting{
		"may become none": {Claim: "role"},
		member:            {Claim: "role", Allow: []string{member}},
		login.User(t):     {Default: login.User(t)},
	} {
		err := withSession(t, open(t, login).(*postgres.Source), postgres.Session{"role": role}).Ping(t.Context())
		if !errors.Is(err, connection.ErrMisconfigured) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v", role, err)
		}
	}
}

func TestCaveatsUnderASession(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	guest, member, admin := db.Role(t, "guest", ""), db.Role(t, "member", ""), db.Role(t, "admin", "BYPASSRLS")
	tables := []string{"fine", "closed", "owned", "frozen", "private", "leaky", "safe", "copied"}
	for _, table := range tables[:5] {
		db.Exec(t, "CREATE TABLE "+table+" (id integer PRIMARY KEY); ALTER TABLE "+table+" ENABLE ROW LEVEL SECURITY")
	}
	db.Exec(t, strings.NewReplacer("GUEST", guest, "MEMBER", member, "ADMIN", admin).Replace(`
		CREATE FUNCTION me() RETURNS integer IMMUTABLE LANGUAGE sql AS $$SELECT current_setting('app.id')::integer$$;
		CREATE POLICY own ON fine TO MEMBER USING (id = current_setting('app.id')::integer);
		CREATE POLICY own ON frozen USING (id = me());
		CREATE VIEW leaky AS TABLE fine; CREATE VIEW safe WITH (security_invoker = on) AS TABLE fine; CREATE MATERIALIZED VIEW copied AS TABLE safe;
		GRANT SELECT ON fine, closed, frozen, leaky, safe, copied TO GUEST, MEMBER, ADMIN; ALTER TABLE owned OWNER TO MEMBER`))
	s := withSession(t, open(t, db.Login(t, guest, member, admin)).(*postgres.Source), postgres.Session{"role": {Claim: "role"}, "app.id": {Claim: "sub"}})
	caveats, err := s.Caveats(t.Context(), tables)
	must(t, err)
	caveats = slices.DeleteFunc(caveats, func(c connection.Caveat) bool { return c.Unindexed != nil })
	want := map[string]string{
		"closed": "no policy for any role", "owned": "no role of the session is held to", "frozen": "IMMUTABLE",
		"private": "may not be read by any role", "leaky": "security_invoker", "copied": "security_invoker",
	}
	same(t, "caveats", len(caveats), len(want))
	for _, c := range caveats {
		if want[c.Table] == "" || !strings.Contains(c.Message, want[c.Table]) {
			t.Errorf("%s %s", c.Table, c.Message)
		}
	}
}
