package systemtest

import (
	"cmp"
	_ "embed" // the schema
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/remote"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

//go:embed shop.graphqls
var shopSchema string

// Shop is a feed over every kind of source: orders in PostgreSQL, refunds in MySQL and disputes in an HTTP
// service, each behind a proxy, and their customers in SQLite.
type Shop struct {
	Orders, Refunds, Disputes *testdb.DB
	// Proxies has one for each source of the feed, by name.
	Proxies map[string]*Proxy
	// Heard holds the headers of the service's latest read.
	Heard atomic.Pointer[http.Header]
	// ServiceConnections counts those that the service has open.
	ServiceConnections atomic.Int64

	customers *testdb.DB
	rows      []row // in the feed's order
}

type row struct {
	kind, name               string
	number, customer, second int
}

// DisputesTable is what the service exposes.
var DisputesTable = remote.Table{Name: "disputes", Columns: []string{"id", "customer_id", "ts", "note"}}

const serviceToken = "the-token-of-disputes"

// Note is the text of the rows with a number. It is long enough that a reply can be cut in the middle.
func Note(number int) string { return fmt.Sprint(number, strings.Repeat(" note", 30)) }

// NewShop gives each table of the feed so many rows, which tie often, within tables and across them.
func NewShop(t testing.TB, orders *testdb.DB, rows, customers int) *Shop {
	t.Helper()
	s := &Shop{Orders: orders, Refunds: testdb.MySQL(t), Disputes: testdb.SQLite(t), customers: testdb.SQLite(t)}
	for kind, db := range map[string]*testdb.DB{"Order": orders, "Refund": s.Refunds, "Dispute": s.Disputes} {
		table := memory.Table{Name: strings.ToLower(kind) + "s", PrimaryKey: []string{"id"}, Columns: []connection.ColumnInfo{
			{Name: "id", Kind: connection.Int}, {Name: "customer_id", Kind: connection.Int},
			{Name: "ts", Kind: connection.Time}, {Name: "note", Kind: connection.Text},
		}}
		for n := 1; n <= rows; n++ {
			r := row{kind, fmt.Sprint(kind, " ", n), n, n%customers + 1, (n*7919 + len(kind)) % (rows/2 + 1)}
			s.rows = append(s.rows, r)
			table.Rows = append(table.Rows, []connection.Value{
				connection.IntValue(int64(n)), connection.IntValue(int64(r.customer)),
				connection.TimeValue(time.Date(2024, 5, 1, 0, 0, r.second, 0, time.UTC)), connection.TextValue(Note(n)),
			})
		}
		testrows.Load(t, db, table)
		db.Exec(t, fmt.Sprintf("CREATE INDEX by_time ON %s (ts, id); CREATE INDEX by_customer ON %[1]s (customer_id, ts, id)", table.Name))
	}
	orders.Exec(t, "ANALYZE orders")
	slices.SortFunc(s.rows, func(a, b row) int {
		return cmp.Or(b.second-a.second, strings.Compare(b.kind, a.kind), b.number-a.number)
	})
	s.customers.Exec(t, `CREATE TABLE customers (id integer PRIMARY KEY);
		WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < ?) INSERT INTO customers SELECT id FROM n`, customers)
	s.Proxies = map[string]*Proxy{
		"orders": NewProxy(t, orders.URL), "refunds": NewProxy(t, s.Refunds.URL), "disputes": NewProxy(t, s.serve(t)),
	}
	return s
}

// serve starts the service of disputes, and returns its URL with credentials.
func (s *Shop) serve(t testing.TB) string {
	source, err := sqlite.Open(t.Context(), s.Disputes.URL)
	Must(t, err)
	t.Cleanup(func() { source.Close() })
	handler := remote.Handler(source, DisputesTable)
	service := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != serviceToken {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		if r.Method == http.MethodPost {
			s.Heard.Store(&r.Header)
		}
		handler.ServeHTTP(w, r)
	}))
	service.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		s.ServiceConnections.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	service.Start()
	t.Cleanup(service.Close)
	return strings.Replace(service.URL, "//", "//riffle:"+serviceToken+"@", 1)
}

// Options serve the shop through its proxies.
func (s *Shop) Options(flags ...string) Options {
	sources := map[string]string{"customers": s.customers.URL}
	for name, proxy := range s.Proxies {
		sources[name] = proxy.URL
	}
	return Options{Schema: shopSchema, Sources: sources, Flags: flags}
}

// Feed returns the names in the feed of a customer, or of all with 0. Kinds, if any, pick its members.
func (s *Shop) Feed(customer int, kinds ...string) []string {
	var names []string
	for _, r := range s.rows {
		if (customer == 0 || r.customer == customer) && (kinds == nil || slices.Contains(kinds, r.kind)) {
			names = append(names, r.name)
		}
	}
	return names
}

// Walk returns a walk of the feed of a customer, or of all with 0.
func (s *Shop) Walk(customer, size int, allowPartial, backward bool) *Walk {
	w := &Walk{Field: fmt.Sprint("feed(allowPartial: ", allowPartial), Size: size, Backward: backward, Want: s.Feed(customer)}
	if customer > 0 {
		w.Parent = fmt.Sprintf("customer(number: %d)", customer)
	}
	return w
}
