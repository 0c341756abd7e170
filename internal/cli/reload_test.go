package cli

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// pricesSchema returns a schema of itemsTable, whose type has more fields.
func pricesSchema(more string) string {
	return `type Query { items: ItemConnection! @paginate(live: true) }
type Item implements Node @rows(source: "main", table: "items") { id: ID!  ` + more + ` }`
}

func prices(t *testing.T, engine string) *testdb.DB {
	t.Helper()
	db := testdb.New(t, engine)
	db.Exec(t, itemsTable)
	workIn(t, map[string]string{"schema.graphqls": pricesSchema("price: Int!")})
	t.Setenv("RIFFLE_SOURCE", "main="+db.URL)
	t.Setenv("RIFFLE_SOURCE_TIMEOUT", "30s")
	return db
}

// logs does something, and waits until the server has logged some words once more.
func logs(t *testing.T, log *testkit.Output, words string, do func()) {
	t.Helper()
	before := strings.Count(log.String(), words)
	do()
	for deadline := time.Now().Add(2 * time.Minute); strings.Count(log.String(), words) == before; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("want %q again in:\n%s", words, log)
		}
	}
}

const reloaded, refused = `"reloaded"`, "the last schema stays"

// hangUp signals the test's own process, in which the server runs.
func hangUp(t *testing.T, log *testkit.Output, words string) {
	t.Helper()
	logs(t, log, words, func() {
		self, err := os.FindProcess(os.Getpid())
		if err == nil {
			err = self.Signal(syscall.SIGHUP)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func get(address, path string) string {
	response, err := http.Get(address + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestSIGHUPLoadsTheSchemaAndNoRequestFails(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			db := prices(t, engine)
			address, log := servingLogged(t, "serve")
			cursor := regexp.MustCompile(`"endCursor":(".*?")`).FindStringSubmatch(answer(t, address, "{ items(first: 1) { pageInfo { endCursor } } }"))[1]

			// The clients send only the hash of their query, so the server must also keep its text.
			walk := "{ items(after: " + cursor + ") { nodes { price } } }"
			byHash := "/graphql?extensions=" + url.QueryEscape(fmt.Sprintf(`{"persistedQuery": {"version": 1, "sha256Hash": "%x"}}`, sha256.Sum256([]byte(walk))))
			get(address, byHash+"&query="+url.QueryEscape(walk))
			var done atomic.Bool
			var clients sync.WaitGroup
			defer clients.Wait()
			defer done.Store(true)
			for range 2 {
				clients.Go(func() {
					for last := false; !last; time.Sleep(time.Millisecond) {
						last = done.Load()
						if got := get(address, byHash); got != `{"data":{"items":{"nodes":[{"price":10}]}}}` {
							t.Errorf("a walk got %s", got)
							return
						}
					}
				})
			}

			write(t, "schema.graphqls", pricesSchema("price: Int!  weight: Int"))
			hangUp(t, log, refused)
			mentions(t, log.String(), "schema.graphqls:2", "weight")
			mentions(t, get(address, "/metrics"), "riffle_reload_failed 1")
			mentions(t, answer(t, address, "{ items { nodes { weight } } }"), "Cannot query field")

			db.Exec(t, "ALTER TABLE items ADD COLUMN weight integer DEFAULT 5")
			for range 3 {
				hangUp(t, log, reloaded)
			}
			mentions(t, answer(t, address, "{ items(after: "+cursor+") { nodes { weight } } }"), `[{"weight":5}]`)
			mentions(t, get(address, "/metrics"), "riffle_reload_failed 0")
			mentions(t, get(address, "/"), "weight")
		})
	}
}

func TestWatchLoadsSavedFilesAndNoticesAnIndex(t *testing.T) {
	db := prices(t, "postgres")
	const plain, sorted = "{ items { nodes { price } } }", "{ items(orderBy: {field: PRICE}) { nodes { price } } }"
	write(t, "allowed.graphql", plain)
	address, log := servingLogged(t, "serve", "--watch", "--operations", ".")

	logs(t, log, "CREATE INDEX", func() { write(t, "schema.graphqls", itemsQuery+itemsType) })
	mentions(t, answer(t, address, plain), `[{"price":30},{"price":10}]`)
	logs(t, log, reloaded, func() { db.Exec(t, "CREATE INDEX ON items (price, id)") })
	mentions(t, answer(t, address, plain), `[{"price":10},{"price":30}]`)

	mentions(t, answer(t, address, sorted), "allow-list")
	logs(t, log, reloaded, func() { write(t, "more.graphql", sorted) })
	mentions(t, answer(t, address, sorted), `[{"price":10},{"price":30}]`)

	// A schema that would break an allowed operation is a mistake too.
	logs(t, log, "more.graphql: line 1", func() { write(t, "schema.graphqls", pricesSchema("price: Int!")) })
	mentions(t, answer(t, address, sorted), `[{"price":10},{"price":30}]`)
}

func TestWatchInfersAgain(t *testing.T) {
	db := prices(t, "sqlite")
	workIn(t, nil)
	address, log := servingLogged(t, "serve", "--watch")
	logs(t, log, reloaded, func() { db.Exec(t, "CREATE TABLE tags (id integer PRIMARY KEY)") })
	mentions(t, answer(t, address, "{ tags { totalCount } }"), `"totalCount":0`)
}

func TestSubscriptionsCarryOnWhereTheNewSchemaAllows(t *testing.T) {
	db := prices(t, "sqlite")
	write(t, "schema.graphqls", pricesSchema(`price: Int!  label: Int! @column(sql: "1")`))
	address, log := servingLogged(t, "serve", "--live-interval", "20ms")
	subscribe := func(field string) func() string {
		body, _ := json.Marshal(map[string]any{
			"query": "subscription($n: Int) { items(first: $n) { reset added { node { " + field + " } } } }", "variables": map[string]int{"n": 5},
		})
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, address+"/graphql", strings.NewReader(string(body)))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { response.Body.Close() })
		lines := bufio.NewScanner(response.Body)
		return func() string {
			for lines.Scan() {
				if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
					return data
				}
			}
			return "ended"
		}
	}
	kept, dropped := subscribe("label"), subscribe("price")
	mentions(t, kept(), `"reset":true,"added":[{"node":{"label":1}},`)
	mentions(t, dropped(), `"price":30`)

	for label := 2; label <= 3; label++ {
		write(t, "schema.graphqls", pricesSchema(fmt.Sprintf(`label: Int! @column(sql: "%d")`, label)))
		hangUp(t, log, reloaded)
		mentions(t, kept(), fmt.Sprintf(`"reset":true,"added":[{"node":{"label":%d}},`, label))
	}
	mentions(t, dropped(), `Cannot query field \"price\"`)
	mentions(t, dropped(), "ended")
	db.Exec(t, "INSERT INTO items VALUES (3, 5)")
	mentions(t, kept(), `"reset":false,"added":[{"node":{"label":3}}]`)
}

func TestTheDemoOutlivesSIGHUP(t *testing.T) {
	workIn(t, nil)
	address, log := servingLogged(t, "demo")
	hangUp(t, log, reloaded)
	mentions(t, answer(t, address, "{ customer(number: 1) { name } }"), "Amber")
}
