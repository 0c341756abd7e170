package systemtest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/sources/remote"
)

func serveTwoTables(t *testing.T, engine string, pool int) (*Server, *testdb.DB) {
	db := testdb.New(t, engine)
	db.Exec(t, `CREATE TABLE users (id int PRIMARY KEY); INSERT INTO users VALUES (1);
		CREATE TABLE posts (id int PRIMARY KEY); INSERT INTO posts VALUES (1)`)
	separator := "?"
	if strings.Contains(db.URL, "?") {
		separator = "&"
	}
	s := serveTwoTablesOf(t, fmt.Sprint(db.URL, separator, "pool_max_conns=", pool))
	s.Query(t, "{ users { nodes { id } } posts { nodes { id } } }", nil)
	return s, db
}

// serveTwoTablesOf has timeouts that no test reaches, so that what passes did not wait for one.
func serveTwoTablesOf(t *testing.T, url string) *Server {
	return Serve(t, Options{
		Sources: map[string]string{"main": url},
		Flags:   []string{"--source-timeout", "1h", "--request-timeout", "1h"},
		Schema: `
			type Query { users: UserConnection @paginate  posts: PostConnection @paginate }
			type User @rows(source: "main", table: "users") { id: Int! }
			type Post @rows(source: "main", table: "posts") { id: Int! }`,
	})
}

// readLockedPosts locks the table, and has so many requests wait for it. Its function ends the lock, and
// checks that they are all served.
func readLockedPosts(t *testing.T, s *Server, db *testdb.DB, requests int) (unlock func()) {
	lock, release := "BEGIN; LOCK posts", "ROLLBACK"
	if db.Engine == "mysql" {
		lock, release = "LOCK TABLES posts WRITE", "UNLOCK TABLES"
	}
	conn, err := db.SQL.Conn(t.Context())
	Must(t, err)
	_, err = conn.ExecContext(t.Context(), lock)
	Must(t, err)

	var readers sync.WaitGroup
	for range requests {
		readers.Go(func() { readPosts(t, s) })
	}
	return func() {
		if _, err := conn.ExecContext(context.WithoutCancel(t.Context()), release); err != nil {
			t.Error(err)
		}
		conn.Close()
		readers.Wait()
	}
}

func readPosts(t *testing.T, s *Server) {
	reply, err := s.Post(t.Context(), "{ posts { nodes { id } } }", nil)
	if err != nil || reply.Errors != nil {
		t.Errorf("a reader of posts got %+v, %v", reply, err)
	}
}

func turns(t *testing.T, s *Server, which string) float64 {
	return s.Metric(t, "riffle_turns_"+which+`{source="main"}`)
}

func TestALockedTableLeavesTheOthersAndTheProbe(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			s, db := serveTwoTables(t, engine, 4)
			defer readLockedPosts(t, s, db, 20)()
			Eventually(t, "all the readers have come", func() bool { return turns(t, s, "in_use")+turns(t, s, "waiting") == 20 })
			if inUse, most := turns(t, s, "in_use"), turns(t, s, "max"); inUse >= most || most != 4 {
				t.Errorf("they hold %v of %v turns", inUse, most)
			}
			s.Query(t, "{ users { nodes { id } } }", nil)
			if status, body := s.Get(t, "/readyz"); status != http.StatusOK {
				t.Errorf("/readyz gave %d %s", status, body)
			}
		})
	}
}

func TestASourceWithNoFreeConnectionIsReady(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			s, db := serveTwoTables(t, engine, 1)
			defer readLockedPosts(t, s, db, 3)()
			Eventually(t, "the pool is full", func() bool { return turns(t, s, "waiting") == 2 })
			if status, body := s.Get(t, "/readyz"); status != http.StatusOK {
				t.Errorf("/readyz gave %d %s", status, body)
			}
		})
	}
}

func TestACostlyRequestCountsAsSeveral(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	db.Exec(t, "CREATE TABLE posts (id integer PRIMARY KEY)")
	s := Serve(t, Options{
		Sources: map[string]string{"main": db.URL},
		Flags:   append([]string{"--rate-limit", "0.001", "--rate-burst", "5"}, unhurried...),
		Schema: `
			type Query { posts(above: Int @filter(field: "id", op: GT)): PostConnection @paginate }
			type Post @rows(source: "main", table: "posts") { id: Int! }`,
	})
	const page = "{ posts { nodes { id } } }"
	s.Query(t, page, nil)
	var aliases strings.Builder
	for i := range 600 {
		fmt.Fprintf(&aliases, "a%d: posts(first: 1, above: %[1]d) { nodes { id } } ", i)
	}
	s.Query(t, "{"+aliases.String()+"}", nil)
	if reply := s.Ask(t, page, nil); reply.Status != http.StatusTooManyRequests {
		t.Errorf("the third request of a burst of five gave %+v", reply)
	}
}

func TestATableThatHangsLeavesTheRestOfAService(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	db.Exec(t, "CREATE TABLE users (id integer PRIMARY KEY); CREATE TABLE posts (id integer PRIMARY KEY)")
	var tables []remote.Table
	for _, name := range []string{"users", "posts"} {
		tables = append(tables, remote.Table{Name: name, Columns: []string{"id"}})
	}
	gate := make(chan struct{})
	service := httptest.NewServer(remote.Handler(gated{testsource.Open(t, db), gate}, tables...))
	defer service.Close()
	s := serveTwoTablesOf(t, service.URL)
	s.Query(t, "{ users { nodes { id } } }", nil)

	var readers sync.WaitGroup
	defer readers.Wait()
	defer close(gate)
	for range 150 {
		readers.Go(func() { readPosts(t, s) })
	}
	Eventually(t, "all the readers have come", func() bool { return turns(t, s, "in_use")+turns(t, s, "waiting") == 150 })
	if inUse, most := turns(t, s, "in_use"), turns(t, s, "max"); inUse >= most {
		t.Errorf("they hold %v of %v turns", inUse, most)
	}
	s.Query(t, "{ users { nodes { id } } }", nil)
	if status, body := s.Get(t, "/readyz"); status != http.StatusOK {
		t.Errorf("/readyz gave %d %s", status, body)
	}
}

// gated is a database whose reads of posts wait until the gate opens.
type gated struct {
	testsource.Database
	gate chan struct{}
}

func (g gated) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	if reads[0].Query.Table == "posts" {
		<-g.gate
	}
	return g.Database.Fetch(ctx, reads)
}
