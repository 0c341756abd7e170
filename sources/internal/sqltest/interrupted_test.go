package sqltest

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/postgres"
)

// fillPool makes a source open a number of connections.
func fillPool(t *testing.T, s source, connections int) {
	t.Helper()
	var releases []func()
	for range connections {
		_, release, err := s.Snapshot(t.Context())
		must(t, err)
		releases = append(releases, release)
	}
	for _, release := range releases {
		release()
	}
}

// killSessions ends those sessions of a database whose latest statement is like a pattern.
func killSessions(t *testing.T, db *testdb.DB, like string) {
	t.Helper()
	list, kill := "SELECT id FROM information_schema.processlist WHERE db = database() AND id <> connection_id() AND coalesce(info, '') LIKE '%s'", "KILL %s"
	if db.Engine == "postgres" {
		list = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name <> 'testdb' AND query LIKE '%s'"
		kill = "SELECT pg_terminate_backend(%s)"
	}
	var ids []string
	eventually(t, "there is a session to kill", func() bool {
		ids = strings.Fields(idsBy(t, db, fmt.Sprintf(list, like)))
		return len(ids) > 0
	})
	for _, id := range ids {
		// A session that its pool was closing may have ended by itself.
		if _, err := db.SQL.Exec(fmt.Sprintf(kill, id)); err != nil && !strings.Contains(err.Error(), "Unknown thread id") {
			t.Fatal(err)
		}
	}
	eventually(t, "the sessions have ended", func() bool {
		return !strings.Contains(" "+idsBy(t, db, fmt.Sprintf(list, "%"))+" ", " "+ids[len(ids)-1]+" ")
	})
}

func TestAPoolOfKilledConnectionsCostsNoError(t *testing.T) {
	t.Parallel()
	application := func(t testing.TB, db *testdb.DB) source {
		pool, err := pgxpool.New(t.Context(), db.URL+"&pool_max_conns=8")
		must(t, err)
		t.Cleanup(pool.Close)
		return postgres.New(pool)
	}
	for name, c := range map[string]struct {
		engine string
		open   func(testing.TB, *testdb.DB) source
	}{
		"postgres": {"postgres", open}, "a pgx pool": {"postgres", application},
		"mysql": {"mysql", open}, "a MySQL pool": {"mysql", applicationMySQL},
	} {
		t.Run(name, func(t *testing.T) {
			db := testdb.New(t, c.engine)
			db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY); INSERT INTO items VALUES (1), (2)")
			s, r := c.open(t, db), read{Query: &query{Table: "items", Order: orderBy("id")}, Limit: 9}
			fetch(t, s, r)
			fillPool(t, s, 8)
			killSessions(t, db, "%")
			same(t, "rows", lastColumn(fetch(t, s, r)), "1 2")
			fillPool(t, s, 8)
			killSessions(t, db, "%")
			must(t, s.Ping(t.Context()))
		})
	}
}

// The first statement has given its rows by the time that the second is killed.
func TestAReadThatIsKilledMidwayGivesEachRowOnce(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) {
			db := testdb.New(t, engine)
			db.Exec(t, `CREATE TABLE items (id integer PRIMARY KEY); INSERT INTO items VALUES (1), (2);
				CREATE TABLE locked (id integer PRIMARY KEY); INSERT INTO locked VALUES (3)`)
			s := open(t, db)
			reads := []read{{Query: &query{Table: "items", Order: orderBy("id")}, Limit: 9}, {Query: &query{Table: "locked", Order: orderBy("id")}, Limit: 9}}
			fetchAll(t, s, reads...)
			lock, unlock := "LOCK TABLES locked WRITE", "UNLOCK TABLES"
			if engine == "postgres" {
				lock, unlock = "BEGIN; LOCK locked", "COMMIT"
			}
			holder, err := db.SQL.Conn(t.Context())
			must(t, err)
			defer holder.Close()
			_, err = holder.ExecContext(t.Context(), lock)
			must(t, err)

			var answers []connection.Rows
			var failure error
			var reading sync.WaitGroup
			reading.Go(func() { answers, failure = s.Fetch(t.Context(), reads) })
			killSessions(t, db, "%locked% LIMIT 9")
			_, err = holder.ExecContext(t.Context(), unlock)
			must(t, err)
			reading.Wait()
			must(t, failure)
			same(t, "rows", [][]value{answers[0].Cells, answers[1].Cells}, [][]value{{integer(1), integer(2)}, {integer(3)}})
		})
	}
}

func TestAStatementThatKillsItsConnectionIsGivenUp(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, "CREATE VIEW fatal AS SELECT pg_terminate_backend(pg_backend_pid()) AS done")
	_, err := open(t, db).Fetch(t.Context(), []read{{Query: &query{Table: "fatal", Columns: columns("done")}, Limit: 1}})
	if err == nil || !strings.Contains(err.Error(), "57P01") {
		t.Errorf("got %v", err)
	}
}

func TestAStandbysConflictWithRecoveryCostsNoError(t *testing.T) {
	t.Parallel()
	primary := testdb.PrivatePostgres(t)
	primary.Exec(t, `CREATE TABLE items (id integer PRIMARY KEY); INSERT INTO items VALUES (1); CREATE TABLE pause AS SELECT 600 AS seconds;
		CREATE VIEW slow AS SELECT id FROM items, pause WHERE pg_sleep(seconds)::text = ''`)
	primary.Exec(t, "ALTER SYSTEM SET max_standby_streaming_delay = 0") // which the standby copies
	standby := primary.Standby(t)
	standby.CatchUp(t)
	s := open(t, standby)

	var answers []connection.Rows
	var failure error
	var reading sync.WaitGroup
	reading.Go(func() {
		answers, failure = s.Fetch(t.Context(), []read{{Query: &query{Table: "slow", Columns: columns("id")}, Limit: 9}})
	})
	eventually(t, "the read runs", func() bool {
		return idsBy(t, standby, "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'") != ""
	})
	primary.Exec(t, "BEGIN; LOCK pause; UPDATE pause SET seconds = 0; COMMIT")
	reading.Wait()
	must(t, failure)
	same(t, "rows", answers[0].Cells, values(integer(1)))
}
