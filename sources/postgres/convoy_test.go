package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

var patiently = testkit.Poll{Every: time.Millisecond, Limit: time.Minute}

// road is a source whose convoys leave when the test says so. Each of its 20 owners has the items 10 × owner and the nine after it.
type road struct {
	*Source
	db *testdb.DB
	// trips counts what went down a connection, and gathered the convoys that waited for company.
	trips, gathered atomic.Int64
	leave           chan struct{}
}

func newRoad(t *testing.T) *road {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE TABLE items (id integer PRIMARY KEY, owner integer NOT NULL, note text,
			made integer NOT NULL DEFAULT 0, deleted integer, name text COLLATE "en-x-icu" NOT NULL DEFAULT '');
		INSERT INTO items SELECT i, i / 10, 'note ' || i FROM generate_series(0, 199) i;
		CREATE INDEX ON items (owner, id); CREATE INDEX ON items (name, id); CREATE INDEX ON items (made, id) WHERE deleted IS NULL;
		CREATE TABLE others (LIKE items INCLUDING ALL); CREATE VIEW shown AS SELECT * FROM items;
		ALTER TABLE items SET (autovacuum_enabled = false)`)
	return roadTo(t, db)
}

func roadTo(t *testing.T, db *testdb.DB) *road {
	s, err := Open(t.Context(), db.URL)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	r := &road{Source: s, db: db}
	for _, table := range []string{"items", "others", "shown"} { // so that each is described before a test changes it
		_, err := s.Fetch(t.Context(), []connection.Read{{Query: &connection.Query{Table: table, Order: byID}, Limit: 1}})
		must(t, err)
	}
	cs := s.pool.convoys
	cs.timeLimit = time.Hour
	cs.running.Add(1) // as if the source were busy
	cs.gather = func() {
		r.gathered.Add(1)
		<-r.leave
	}
	cs.run = func(ctx context.Context, statements []sqlsource.Statement) error {
		if statements[0].MostRows > 0 && statements[0].Signal == "" {
			r.trips.Add(1)
		}
		return s.pool.runAlone(ctx, statements)
	}
	r.leave = make(chan struct{})
	return r
}

var byID = []connection.Key{{Column: connection.Column{Name: "id"}}}

func itemsOf(owner, limit int, columns ...string) connection.Read {
	q := &connection.Query{Table: "items", Order: byID, Match: []connection.Column{{Name: "owner"}}}
	for _, name := range columns {
		q.Columns = append(q.Columns, connection.Column{Name: name})
	}
	return connection.Read{Query: q, Equal: []connection.Value{connection.IntValue(int64(owner))}, Limit: limit}
}

// outcome is the cells that a call was given, or its error.
type outcome struct {
	cells string
	err   error
}

func fetched(ctx context.Context, s connection.Source, read connection.Read) outcome {
	rows, err := s.Fetch(ctx, []connection.Read{read})
	if err != nil {
		return outcome{err: err}
	}
	return outcome{cells: fmt.Sprint(rows[0].Cells)}
}

// board starts a call, and returns once it is in a convoy.
func (r *road) board(ctx context.Context, t *testing.T, read connection.Read) <-chan outcome {
	t.Helper()
	before, result := r.aboard(), make(chan outcome, 1)
	go func() { result <- fetched(ctx, r, read) }()
	patiently.Until(t, "the call to join a convoy", func() bool { return r.aboard() > before })
	return result
}

func (r *road) aboard() (calls int) {
	cs := r.pool.convoys
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.forming {
		calls += len(c.calls)
	}
	return calls
}

func expect(t *testing.T, result <-chan outcome, cells string) {
	t.Helper()
	if got := <-result; got != (outcome{cells: cells}) {
		t.Errorf("got %.200s, %v; want %.200s", got.cells, got.err, cells)
	}
}

func (r *road) expectTrips(t *testing.T, want int64) {
	t.Helper()
	if got := r.trips.Load(); got != want {
		t.Errorf("%d trips, want %d", got, want)
	}
}

func TestCallsInAConvoyGetTheirOwnRows(t *testing.T) {
	r := newRoad(t)
	other := itemsOf(1, 1)
	other.Query.Table = "others"
	ctx := t.Context()
	results := []<-chan outcome{
		r.board(ctx, t, itemsOf(1, 2)), r.board(ctx, t, other), r.board(ctx, t, itemsOf(2, 1, "note")),
		r.board(ctx, t, itemsOf(99, 2)), r.board(ctx, t, itemsOf(3, 2)), r.board(ctx, t, itemsOf(4, 2)),
	}
	close(r.leave)
	for i, cells := range []string{"[10 11]", "[]", "[20 note 20]", "[]", "[30 31]", "[40 41]"} {
		expect(t, results[i], cells)
	}
	// Four calls go together. One reads another table, and one finds the convoy full.
	r.expectTrips(t, 3)
	if got := r.gathered.Load(); got != 3 {
		t.Errorf("%d convoys, want 3", got)
	}
}

func TestAFailureInAConvoyIsOnlyItsOwnCalls(t *testing.T) {
	r := newRoad(t)
	r.db.Exec(t, "ALTER TABLE items DROP COLUMN note CASCADE")
	first, failing, last := r.board(t.Context(), t, itemsOf(1, 2)), r.board(t.Context(), t, itemsOf(2, 2, "note")), r.board(t.Context(), t, itemsOf(3, 2))
	close(r.leave)
	expect(t, first, "[10 11]")
	expect(t, last, "[30 31]")
	if got := <-failing; !errors.Is(got.err, connection.ErrNoColumn) {
		t.Errorf("got %v", got)
	}
}

// The old statement still runs, but does not look for NULLs.
func TestEachCallInAConvoySeesThatItsTableHasChanged(t *testing.T) {
	r := newRoad(t)
	last := connection.Read{
		Query: &connection.Query{Table: "items", Order: []connection.Key{{Column: connection.Column{Name: "owner"}}, byID[0]}},
		After: connection.Bound{Values: []connection.Value{connection.IntValue(19), connection.IntValue(198)}}, Limit: 5,
	}
	results := []<-chan outcome{r.board(t.Context(), t, last), r.board(t.Context(), t, last)}
	r.db.Exec(t, "ALTER TABLE items ALTER owner DROP NOT NULL; UPDATE items SET owner = NULL WHERE id = 7")
	close(r.leave)
	for _, result := range results {
		expect(t, result, "[19 199 NULL 7]")
	}
}

func TestACallCanLeaveItsConvoy(t *testing.T) {
	for name, leaver := range map[string]int{"the leader": 0, "another": 1} {
		t.Run(name, func(t *testing.T) {
			r := newRoad(t)
			lock, err := r.db.SQL.BeginTx(t.Context(), nil)
			must(t, err)
			defer func() { _ = lock.Rollback() }() // it fails the second time
			_, err = lock.Exec("LOCK TABLE items")
			must(t, err)
			contexts := []context.Context{t.Context(), t.Context()}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			contexts[leaver] = ctx
			results := []<-chan outcome{r.board(contexts[0], t, itemsOf(1, 2)), r.board(contexts[1], t, itemsOf(1, 2))}
			close(r.leave)
			patiently.Until(t, "the convoy to be sent", func() bool { return r.trips.Load() > 0 })
			cancel()
			if got := <-results[leaver]; !errors.Is(got.err, context.Canceled) {
				t.Errorf("got %v", got)
			}
			must(t, lock.Rollback())
			expect(t, results[1-leaver], "[10 11]")
		})
	}
}

func TestALockOnOnePartitionDoesNotHoldUpTheOthers(t *testing.T) {
	r := newRoad(t)
	r.db.Exec(t, `CREATE TABLE parts (id integer, owner integer, PRIMARY KEY (owner, id)) PARTITION BY LIST (owner);
		CREATE TABLE one PARTITION OF parts FOR VALUES IN (1); CREATE TABLE two PARTITION OF parts FOR VALUES IN (2);
		INSERT INTO parts VALUES (10, 1), (20, 2)`)
	partOf := func(owner int) connection.Read {
		read := itemsOf(owner, 2)
		read.Query.Table = "parts"
		return read
	}
	r.pool.convoys.timeLimit = convoyTime
	free, locked := r.board(t.Context(), t, partOf(1)), r.board(t.Context(), t, partOf(2))
	lock, err := r.db.SQL.BeginTx(t.Context(), nil)
	must(t, err)
	defer func() { _ = lock.Rollback() }() // it fails the second time
	_, err = lock.Exec("LOCK TABLE two")
	must(t, err)
	close(r.leave)
	patiently.Until(t, "the free partition to be read", func() bool { return len(free) > 0 })
	expect(t, free, "[10]")
	must(t, lock.Rollback())
	expect(t, locked, "[20]")
}

func TestLargeRowsBreakUpAConvoy(t *testing.T) {
	r := newRoad(t)
	r.db.Exec(t, "UPDATE items SET note = repeat('x', 100000) WHERE owner = 2")
	small, large := r.board(t.Context(), t, itemsOf(1, 1, "note")), r.board(t.Context(), t, itemsOf(2, 3, "note"))
	close(r.leave)
	expect(t, small, "[10 note 10]")
	expect(t, large, fmt.Sprintf("[20 %s 21 %[1]s 22 %[1]s]", strings.Repeat("x", 100000)))
	r.expectTrips(t, 3)
	before := r.gathered.Load()
	fetched(t.Context(), r, itemsOf(1, 1))
	if r.gathered.Load() != before {
		t.Error("the table's next call waited for a convoy")
	}
}

func TestACallInAConvoyPaysForItsOwnRows(t *testing.T) {
	r := newRoad(t)
	r.db.Exec(t, "UPDATE items SET note = repeat('x', 100000) WHERE owner = 2")
	poor := func() context.Context {
		ctx, account := budget.NewPool(5 * 150_000).Open(t.Context())
		t.Cleanup(account.Close)
		ctx, _ = budget.StartCall(ctx)
		return ctx
	}
	small, large := r.board(poor(), t, itemsOf(1, 1, "note")), r.board(poor(), t, itemsOf(2, 2, "note"))
	close(r.leave)
	expect(t, small, "[10 note 10]")
	if got := <-large; got.err == nil {
		t.Error("rows that are larger than their request's share were given")
	}
	r.expectTrips(t, 1)
}

// waits reports whether a call waits for a convoy.
func (r *road) waits(t *testing.T, reads ...connection.Read) bool {
	t.Helper()
	before := r.gathered.Load()
	_, err := r.Fetch(t.Context(), reads)
	must(t, err)
	return r.gathered.Load() > before
}

func TestOnlyCallsThatExamineFewRowsWaitForAConvoy(t *testing.T) {
	r := newRoad(t)
	close(r.leave)
	column := func(name string) connection.Column { return connection.Column{Name: name} }
	test := func(name string, op connection.Op, v connection.Value) connection.Condition {
		return connection.Condition{Column: column(name), Op: op, Values: []connection.Value{v}}
	}
	by := func(name string) []connection.Key { return []connection.Key{{Column: column(name)}, byID[0]} }
	page := func(q connection.Query) []connection.Read { return []connection.Read{{Query: &q, Limit: 11}} }
	isKept, hasNoNote := test("deleted", connection.IsNull, connection.BoolValue(true)), test("note", connection.IsNull, connection.BoolValue(true))
	count := itemsOf(1, 1001)
	count.CountOnly = true
	// Go cannot tell whether the cursor or the filter is the nearer in this collation, so the filter is tested row by row.
	farFilter := page(connection.Query{Table: "items", Order: by("name"), Where: []connection.Condition{test("name", connection.Gte, connection.TextValue("z"))}})
	farFilter[0].After.Values = []connection.Value{connection.TextValue("a"), connection.IntValue(1)}
	for name, c := range map[string]struct {
		reads []connection.Read
		waits bool
	}{
		"a page and its count":     {[]connection.Read{itemsOf(1, 101), count}, true},
		"a partial index":          {page(connection.Query{Table: "items", Order: by("made"), Where: []connection.Condition{isKept}}), true},
		"more than the index has":  {page(connection.Query{Table: "items", Order: by("made"), Where: []connection.Condition{isKept, hasNoNote}}), false},
		"many rows":                {[]connection.Read{itemsOf(1, 3000)}, false},
		"many counts":              {[]connection.Read{count, count, count}, false},
		"a filter with no index":   {page(connection.Query{Table: "items", Order: byID, Where: []connection.Condition{hasNoNote}}), false},
		"a filter beside a cursor": {farFilter, false},
		"an order with no index":   {page(connection.Query{Table: "items", Order: by("note")}), false},
		"a condition in SQL":       {page(connection.Query{Table: "items", Order: byID, SQL: []connection.Clause{{Text: []string{"id > 0"}}}}), false},
		"a column in SQL":          {page(connection.Query{Table: "items", Order: byID, Columns: []connection.Column{{SQL: "id + 1"}}}), false},
		"a view":                   {page(connection.Query{Table: "shown", Order: byID}), false},
	} {
		if waited := r.waits(t, c.reads...); waited != c.waits {
			t.Errorf("%s: waited is %v", name, waited)
		}
	}
}

func TestATableUnderAPolicyHasNoConvoy(t *testing.T) {
	r := newRoad(t)
	role := r.db.Role(t, "reader", "")
	r.db.Exec(t, "GRANT SELECT ON items, others, shown TO PUBLIC; ALTER TABLE items ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON items USING (note = 'x')")
	r = roadTo(t, r.db.Login(t, role))
	close(r.leave)
	other := connection.Read{Query: &connection.Query{Table: "others", Order: byID}, Limit: 1}
	if under, beside := r.waits(t, itemsOf(1, 2)), r.waits(t, other); under || !beside {
		t.Errorf("waited is %v under the policy, and %v beside it", under, beside)
	}
}

func TestNoConvoyHasACallersSettings(t *testing.T) {
	r := newRoad(t)
	close(r.leave)
	role := r.db.Role(t, "reader", "")
	r.db.Exec(t, "GRANT SELECT ON items TO "+role+"; ALTER TABLE items ENABLE ROW LEVEL SECURITY;"+
		"CREATE POLICY own ON items USING (id % 10 = current_setting('app.digit')::integer)")
	session, err := r.WithSession(Session{"role": {Default: role}, "app.digit": {Claim: "digit"}})
	must(t, err)
	ctx := caller.SessionsOf(map[string]connection.Source{"main": session}).Caller(map[string]any{"digit": 3}).Into(t.Context())
	if got := fetched(ctx, session, itemsOf(1, 5)); got.cells != "[13]" || r.gathered.Load() > 0 {
		t.Errorf("got %v, after waiting for %d convoys", got, r.gathered.Load())
	}

	// An application's hooks may give a connection the settings of the request that takes it.
	applications, err := pgxpool.New(t.Context(), r.db.URL)
	must(t, err)
	defer applications.Close()
	if New(applications).pool.convoys != nil {
		t.Error("an application's pool has convoys")
	}
}

// Here the scheduler makes the convoys, and some calls leave at any moment.
func TestACrowdGetsItsOwnRows(t *testing.T) {
	r := newRoad(t)
	r.pool.convoys = newConvoys(r.pool.runAlone)
	var crowd sync.WaitGroup
	for owner := range 20 {
		random := testkit.Rand(t, uint64(owner))
		crowd.Go(func() {
			for range 50 {
				patience := time.Hour
				if random.IntN(25) == 0 {
					patience = time.Duration(random.IntN(2000)) * time.Microsecond
				}
				ctx, cancel := context.WithCancel(t.Context())
				timer := time.AfterFunc(patience, cancel)
				got := fetched(ctx, r, itemsOf(owner, 2, "note"))
				left := ctx.Err() != nil && got.err != nil
				if want := fmt.Sprintf("[%d note %[1]d %d note %[2]d]", 10*owner, 10*owner+1); got.cells != want && !left {
					t.Errorf("got %v, want %s", got, want)
				}
				timer.Stop()
				cancel()
			}
		})
	}
	crowd.Wait()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
