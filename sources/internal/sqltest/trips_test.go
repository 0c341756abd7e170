package sqltest

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/postgres"
)

// countingConn counts writes, of which pgx makes one for each round trip.
type countingConn struct {
	net.Conn
	writes *atomic.Int64
}

func (c countingConn) Write(b []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(b)
}

// countingPool returns a pool of one connection that sends no pings, and the count of its writes.
func countingPool(t *testing.T, url string) (*pgxpool.Pool, *atomic.Int64) {
	t.Helper()
	var writes atomic.Int64
	config, err := pgxpool.ParseConfig(url + "&pool_max_conns=1")
	must(t, err)
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return countingConn{conn, &writes}, err
	}
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	must(t, err)
	t.Cleanup(pool.Close)
	return pool, &writes
}

func TestAFetchIsOneRoundTripOnPostgres(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, p integer NOT NULL); INSERT INTO items SELECT i, i % 50 FROM generate_series(1, 500) i")
	log := db.LogStatements(t)
	pool, writes := countingPool(t, db.URL)
	s := postgres.New(pool)
	describe(t, s, "items")

	nested, lookUp := &query{Table: "items", Order: orderBy("id"), Match: columns("p")}, &query{Table: "items", Match: columns("id"), Columns: columns("p")}
	var reads []read
	for i := range 50 {
		reads = append(reads, read{Query: nested, Equal: ints(i), Limit: 3}, read{Query: nested, Equal: ints(i), Limit: 99, CountOnly: true}, read{Query: lookUp, Equal: ints(i), Limit: 1})
	}
	fetch(t, s, read{Query: &query{Table: "items", Order: orderBy("id")}, Limit: 1}) // the first read takes the table's versions
	for _, when := range []string{"unprepared", "prepared"} {
		log.Take(t)
		writes.Store(0)
		fetchAll(t, s, reads...)
		same(t, "round trips, "+when, writes.Load(), 1)
		same(t, "statements, "+when, len(log.Take(t)), 4) // three for the reads, and the table's signal
	}

	db.Exec(t, "INSERT INTO items SELECT i, i FROM generate_series(501, 20000) i; CREATE INDEX ON items (p, id); ANALYZE items")
	for range 20 {
		fetchAll(t, s, reads[:6]...)
	}
	var planned int
	must(t, pool.QueryRow(t.Context(), "SELECT max(custom_plans) FROM pg_prepared_statements WHERE statement LIKE '%FROM items%'").Scan(&planned))
	if planned > 15 { // PostgreSQL tries a few before it keeps one
		t.Errorf("22 runs of a small level took %d plans", planned)
	}

	// Each limit is a statement of its own, and the session keeps only so many.
	for limit := 1; limit <= 400; limit++ {
		same(t, "rows", len(fetch(t, s, read{Query: &query{Table: "items", Order: orderBy("id")}, Limit: limit})), limit)
	}
	var prepared int
	must(t, pool.QueryRow(t.Context(), "SELECT count(*) FROM pg_prepared_statements").Scan(&prepared))
	if prepared > 260 {
		t.Errorf("the session holds %d statements", prepared)
	}
	fetchAll(t, s, reads...)
	_, err := pool.Exec(t.Context(), "DEALLOCATE ALL")
	must(t, err)
	same(t, "after the application drops the statements", lastColumn(fetchAll(t, s, reads...)[3]), "1 51 101")
}
