package livetest

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

var owners = []string{"a", "b", "c"}

// world makes random writes, and remembers who has ever owned each row.
type world struct {
	*chat
	random *rand.Rand
	made   int
	owned  sync.Map // of "owner id"
}

// write returns a random statement for the table of a type. Places are few, so that rows tie.
func (w *world) write(kind string) string {
	table := map[string]string{"Message": "messages", "Notice": "notices"}[kind]
	r, row := w.random, w.made-w.random.IntN(25)
	owner := owners[r.IntN(len(owners))]
	switch r.IntN(8) {
	case 0:
		return fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, row)
	case 1:
		w.owned.Store(owner+" "+idOf(kind, row), true)
		return fmt.Sprintf("UPDATE %s SET owner = '%s' WHERE id = %d", table, owner, row)
	case 2:
		return fmt.Sprintf("UPDATE %s SET place = %d, room_id = %d WHERE id = %d", table, r.IntN(12), 1+r.IntN(2), row)
	case 3:
		return fmt.Sprintf("UPDATE %s SET note = 'n%d', author_id = %d WHERE id = %d", table, r.IntN(100), 1+r.IntN(3), row)
	}
	return w.insert(kind, table, owner)
}

func (w *world) insert(kind, table, owner string) string {
	w.made++
	w.owned.Store(owner+" "+idOf(kind, w.made), true)
	return fmt.Sprintf("INSERT INTO %s (id, place, room_id, owner) VALUES (%d, %d, %d, '%s')", table, w.made, w.random.IntN(12), 1+w.random.IntN(2), owner)
}

// item is a row as plain SQL gives it.
type item struct {
	kind          string
	number, place int
	note, author  string
}

func (i item) String() string { return fmt.Sprint(idOf(i.kind, i.number), " ", i.note, " ", i.author) }

// list returns the whole list that an owner sees in a room, without Riffle.
func (w *world) list(t *testing.T, owner string, room int, merged bool) (items []item) {
	tables := map[string]*testdb.DB{"Message": w.main}
	if merged {
		tables["Notice"] = w.other
	}
	names := map[int]string{}
	scan(t, w.main, "SELECT id, name FROM authors", func(rows *sql.Rows) error {
		var id int
		var name string
		err := rows.Scan(&id, &name)
		names[id] = name
		return err
	})
	for kind, db := range tables {
		table := map[string]string{"Message": "messages", "Notice": "notices"}[kind]
		scan(t, db, fmt.Sprintf("SELECT id, place, note, author_id FROM %s WHERE owner = '%s' AND room_id = %d", table, owner, room), func(rows *sql.Rows) error {
			i, author := item{kind: kind}, 0
			err := rows.Scan(&i.number, &i.place, &i.note, &author)
			i.author = names[author]
			items = append(items, i)
			return err
		})
	}
	slices.SortFunc(items, func(a, b item) int { return cmp.Or(a.place-b.place, cmp.Compare(a.kind, b.kind), a.number-b.number) })
	return items
}

func scan(t *testing.T, db *testdb.DB, query string, each func(*sql.Rows) error) {
	rows, err := db.SQL.Query(query)
	systemtest.Must(t, err)
	defer rows.Close()
	for rows.Next() {
		systemtest.Must(t, each(rows))
	}
	systemtest.Must(t, rows.Err())
}

// follower is a client that applies its events, and at random dawdles or connects again.
type follower struct {
	owner        string
	room         int
	field        string
	merged, last bool
	over         Transport

	mu    sync.Mutex
	shown []string
}

const pageSize = 4

func newFollower(i int) *follower {
	f := &follower{owner: owners[i%2], room: 1 + i/2%2, last: i%5 < 2, over: []Transport{OverEvents, OverSocket}[i/4%2]}
	size := fmt.Sprint(map[bool]string{false: "first: ", true: "last: "}[f.last], pageSize)
	switch i % 3 {
	case 0:
		f.field = fmt.Sprintf("messages(room: %d, %s)", f.room, size)
	case 1:
		f.field = fmt.Sprintf("roomMessages(room: %q, %s)", idOf("Room", f.room), size)
	default:
		f.field, f.merged = fmt.Sprintf("feed(room: %d, %s, allowPartial: %v)", f.room, size, i > 8), true
	}
	return f
}

func (f *follower) run(ctx context.Context, t *testing.T, w *world, random *rand.Rand) {
	for ctx.Err() == nil {
		connection, hangUp := context.WithCancel(ctx)
		err := f.follow(connection, w, random)
		hangUp()
		if err != nil && ctx.Err() == nil {
			t.Errorf("%s of %s: %v", f.field, f.owner, err)
			return
		}
	}
}

func (f *follower) follow(ctx context.Context, w *world, random *rand.Rand) error {
	stream, err := f.over(ctx, w.URL, ask(f.owner, f.field+selection))
	if err != nil {
		return err
	}
	var view View
	for range 1 + random.IntN(20) {
		result, err := Receive(stream)
		if err != nil {
			return err
		}
		u := result.Data.List
		if code := result.Code(); code != "SOURCE_UNAVAILABLE" && (code != "" || u == nil) {
			return fmt.Errorf("got %+v", result)
		}
		if u == nil {
			continue
		}
		for _, id := range slices.Concat(u.Order, u.Removed) {
			if _, owned := w.owned.Load(f.owner + " " + id); !owned {
				return fmt.Errorf("it was sent %s, which was never its own", id)
			}
		}
		if err := view.Apply(u); err != nil {
			return err
		}
		f.show(view)
		if random.IntN(5) == 0 {
			time.Sleep(100 * time.Millisecond)
		}
	}
	return nil
}

func (f *follower) show(view View) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.shown = nil
	for _, e := range view.Edges {
		author := ""
		if e.Node.Author != nil {
			author = e.Node.Author.Name
		}
		f.shown = append(f.shown, fmt.Sprint(e.Node.ID, " ", e.Node.Note, " ", author))
	}
}

// await waits until the client shows the page that SQL gives.
func (f *follower) await(t *testing.T, w *world) {
	items := w.list(t, f.owner, f.room, f.merged)
	page := items[:min(pageSize, len(items))]
	if f.last {
		page = items[len(items)-len(page):]
	}
	systemtest.Eventually(t, fmt.Sprint(f.field, " of ", f.owner, " shows ", page), func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return t.Failed() || fmt.Sprint(f.shown) == fmt.Sprint(page)
	})
}

func TestEachClientEndsWithTheQuerysPage(t *testing.T) {
	for stream, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) { followRandomWrites(t, newChat(t, engine), uint64(stream)) })
		t.Run(engine+" with the log", func(t *testing.T) { followRandomWrites(t, newChat(t, engine).logged(t), uint64(10+stream)) })
	}
}

// followRandomWrites serves a chat, and has clients follow it through writes, late commits and an outage.
func followRandomWrites(t *testing.T, c *chat, stream uint64) {
	w := &world{chat: c, random: testkit.Rand(t, stream)}
	fail, heal := func() {}, func() {}
	if c.main.Engine != "sqlite" {
		proxy := systemtest.NewProxy(t, c.main.URL)
		c.options.Sources["main"] = proxy.URL
		fail, heal = func() { proxy.Reset(t) }, proxy.Heal
	}
	c.serve(t)
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	followers := make([]*follower, 12)
	for i := range followers {
		followers[i] = newFollower(i)
		random := rand.New(rand.NewPCG(w.random.Uint64(), 0))
		clients.Go(func() { followers[i].run(ctx, t, w, random) })
	}

	for round := range 4 {
		commitLate := w.beginLate(t)
		for step := range 40 {
			if round == 2 && step == 10 {
				fail()
			}
			switch w.random.IntN(10) {
			case 0:
				c.main.Exec(t, fmt.Sprintf("UPDATE authors SET name = 'a%d' WHERE id = %d", w.random.IntN(100), 1+w.random.IntN(2)))
			case 1, 2, 3:
				c.other.Exec(t, w.write("Notice"))
			default:
				c.main.Exec(t, w.write("Message"))
			}
			time.Sleep(time.Duration(w.random.IntN(8)) * time.Millisecond)
		}
		heal()
		commitLate()
		for _, f := range followers {
			f.await(t, w)
		}
	}
}

// beginLate inserts rows in a transaction that commits after later ones. SQLite has one writer at a time.
func (w *world) beginLate(t *testing.T) (commit func()) {
	if w.main.Engine == "sqlite" {
		return func() {}
	}
	tx, err := w.main.SQL.Begin()
	systemtest.Must(t, err)
	for _, owner := range owners {
		_, err = tx.Exec(w.insert("Message", "messages", owner))
		systemtest.Must(t, err)
	}
	w.made += 25 // so that no other write waits for these rows
	return func() { systemtest.Must(t, tx.Commit()) }
}

// A client that keeps the rows which were pushed off must never be left with a gap, nor lose a row that stayed put.
func TestHistoryHasNoGapUnlessItIsReset(t *testing.T) {
	w := &world{chat: newChat(t, "sqlite").serve(t, "--live-interval", "5ms"), random: testkit.Rand(t, 9)}
	w.main.Exec(t, "INSERT INTO messages (id, place, note) VALUES (-99, -1, 'step')")
	// The first row changes at each step, so that each has exactly one event.
	s := w.subscribe(t, OverEvents, ask("a", fmt.Sprintf("messages(room: 1, first: %d) %s", pageSize, selection)))
	receive(t, s)
	before, counts := w.list(t, "a", 1, false), map[string]int{}
	for step := range 150 {
		statements := []string{fmt.Sprintf("UPDATE messages SET note = 'step %d' WHERE id = -99;", step)}
		for range w.random.IntN(8) {
			statements = append(statements, w.write("Message")+" ;")
		}
		if step%10 == 0 {
			statements = append(statements, "DELETE FROM messages WHERE id > 0 AND place < 6;")
		}
		w.main.Exec(t, together(statements...))
		u, now := receive(t, s).Data.List, w.list(t, "a", 1, false)
		for _, old := range before[:min(pageSize, len(before))] {
			id := idOf(old.kind, old.number)
			at := slices.IndexFunc(now, func(i item) bool { return i.number == old.number && i.place == old.place })
			switch removed := slices.Contains(u.Removed, id); {
			case u.Reset:
				counts["reset"]++
			case slices.Contains(u.Order, id):
			case removed && at >= 0:
				t.Fatalf("step %d: %v is removed, and is still in its place", step, old)
			case removed:
				counts["removed"]++
			default:
				counts["pushed off"]++
				if len(now) <= pageSize || !slices.ContainsFunc(before[:min(pageSize, len(before))], func(i item) bool { return i.number == now[pageSize].number }) {
					t.Fatalf("step %d: %v is kept as history, which does not follow the page\nbefore: %v\nnow: %v", step, old, before, now)
				}
			}
		}
		before = now
	}
	if counts["removed"] == 0 || counts["pushed off"] == 0 {
		t.Errorf("the writes show too little: %v", counts)
	}
}
