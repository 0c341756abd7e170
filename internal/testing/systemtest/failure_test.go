package systemtest

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// outage breaks a source in the middle of walks of every kind, mends it, and finishes them.
func outage(t *testing.T, shop *Shop, s *Server, source string, start, end func()) {
	t.Helper()
	var strict, lenient []*Walk
	for _, customer := range []int{0, 2} {
		for _, backward := range []bool{false, true} {
			strict, lenient = append(strict, shop.Walk(customer, 25, false, backward)), append(lenient, shop.Walk(customer, 25, true, backward))
		}
	}
	walks := slices.Concat(strict, lenient)
	for _, w := range walks {
		persist(t, s, w)
	}

	start()
	var group sync.WaitGroup
	for _, w := range walks {
		group.Go(func() {
			switch reply, err := w.Step(t.Context(), s.Client); {
			case err != nil:
				t.Error(err)
			case slices.Contains(strict, w) && (!blames(reply, source) || reply.Data.List != nil):
				t.Errorf("a page that needs %s gave %+v", source, reply)
			case strings.Contains(fmt.Sprint(reply.Errors), "127.0.0.1"):
				t.Errorf("an error shows an address: %+v", reply.Errors)
			}
		})
	}
	group.Wait()
	for _, w := range lenient {
		if page := persist(t, s, w); !slices.Contains(page.MissingSources, source) || len(page.Edges) == 0 {
			t.Errorf("without %s, a page has %d rows and misses %v", source, len(page.Edges), page.MissingSources)
		}
	}

	end()
	awaitWhole(t, s)
	for _, w := range walks {
		for !w.Done {
			persist(t, s, w)
		}
	}
}

func TestWalksOutlastFaultsOfTheNetwork(t *testing.T) {
	t.Parallel()
	faults := map[string]func(*Proxy, testing.TB){
		"hang": (*Proxy).Hang, "reset": (*Proxy).Reset,
		"cut in mid-reply": func(p *Proxy, t testing.TB) { p.Cut(t, 2500) }, // past a handshake, short of a page
	}
	for _, source := range feedSources {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			shop := newShop(t)
			s, proxy := Serve(t, shop.Options("--source-timeout", "1s")), shop.Proxies[source]
			before := s.Metric(t, "go_goroutines")
			for name, fault := range faults {
				t.Log(name)
				outage(t, shop, s, source, func() { fault(proxy, t) }, proxy.Heal)
			}
			Eventually(t, "no goroutine or connection is left over", func() bool {
				s.http.CloseIdleConnections()
				pool := func(metric, source string) float64 {
					return s.Metric(t, fmt.Sprintf("riffle_pool_%s_connections{source=%q}", metric, source))
				}
				// An idle connection has a goroutine with MySQL, and two with a service.
				goroutines := s.Metric(t, "go_goroutines") - pool("open", "refunds") - 2*float64(shop.ServiceConnections.Load())
				return goroutines <= before && pool("in_use", "orders")+pool("in_use", "refunds") == 0 &&
					pool("open", "orders") >= float64(sessions(t, shop.Orders))
			})
			Must(t, s.Stop())
			Eventually(t, "PostgreSQL has no session of Riffle's", func() bool { return sessions(t, shop.Orders) == 0 })
		})
	}
}

func sessions(t *testing.T, db *testdb.DB) (n int) {
	Must(t, db.SQL.QueryRow("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'riffle'").Scan(&n))
	return n
}

func TestWalksOutlastARestartOfPostgreSQL(t *testing.T) {
	t.Parallel()
	shop := NewShop(t, testdb.PrivatePostgres(t), 120, 3)
	options := shop.Options(unhurried...)
	options.Sources["orders"] = shop.Orders.URL
	s := Serve(t, options)
	outage(t, shop, s, "orders", func() {
		shop.Orders.Stop(t)
		if status, body := s.Get(t, "/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(body, "orders") {
			t.Errorf("/readyz gave %d %s", status, body)
		}
		if status, _ := s.Get(t, "/healthz"); status != http.StatusOK {
			t.Errorf("/healthz gave %d", status)
		}
	}, func() { shop.Orders.Start(t) })
	Eventually(t, "it is ready again", func() bool {
		status, _ := s.Get(t, "/readyz")
		return status == http.StatusOK
	})
}

// After a failover the old host may stay silent, and never close the connections that wait for it.
func TestASilentHostDoesNotKeepThePoolFromItsSuccessor(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	proxy := shop.Proxies["orders"].proxy
	proxy.Stop()
	silent, err := net.Listen("tcp", proxy.Listen)
	Must(t, err)
	options := shop.Options("--start-degraded")
	options.Sources["orders"] += "&pool_max_conns=1"
	s := Serve(t, options)
	waiting, err := silent.Accept()
	Must(t, err)
	defer waiting.Close()
	Must(t, silent.Close())
	Must(t, proxy.Start())
	Must(t, waiting.SetDeadline(time.Now().Add(patience/2)))
	if _, err := io.Copy(io.Discard, waiting); err != nil {
		t.Fatal("Riffle still waits for the silent host: ", err)
	}
	awaitWhole(t, s)
}

func TestALevelOfNestedPagesGoesWithoutASource(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	s := Serve(t, shop.Options(unhurried...))
	shop.Proxies["refunds"].Reset(t)
	customers := s.Query(t, `{ list: customers { edges { node { number
		list: feed(first: 9, allowPartial: true) { edges { node { __typename number } } missingSources } } } } }`, nil).List.Edges
	if len(customers) != 3 {
		t.Fatalf("%d customers", len(customers))
	}
	for _, c := range customers {
		page, want := c.Node.List, shop.Feed(c.Node.Number, "Order", "Dispute")[:9]
		if !slices.Equal(page.Names(), want) || !slices.Equal(page.MissingSources, []string{"refunds"}) {
			t.Errorf("customer %d has %v without %v, want %v", c.Node.Number, page.Names(), page.MissingSources, want)
		}
	}
}

func TestASourceTimesOutWithinTheRequestsBudget(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	s := Serve(t, shop.Options("--source-timeout", "1h", "--request-timeout", "2s"))
	shop.Proxies["orders"].Hang(t)
	defer shop.Proxies["orders"].Heal()
	// Only a timeout that ends before the request's can leave a page with no error.
	Eventually(t, "a partial page comes", func() bool {
		reply := s.Ask(t, "{ list: feed(allowPartial: true) { edges { cursor } missingSources } }", nil)
		return reply.Errors == nil && slices.Equal(reply.Data.List.MissingSources, []string{"orders"})
	})
}

func TestTheBreakerSparesPagesTheWaitForADeadSource(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	s := Serve(t, shop.Options("--source-timeout", "1s"))
	const open, calls = `riffle_breaker_open{source="orders"}`, `riffle_fetch_duration_seconds_count{source="orders"}`
	shop.Proxies["orders"].Hang(t)
	Eventually(t, "the breaker opens", func() bool { return blames(s.Ask(t, firstPage, nil), "orders") && s.Metric(t, open) == 1 })
	before := s.Metric(t, calls)
	for range 20 {
		if reply := s.Ask(t, firstPage, nil); !blames(reply, "orders") {
			t.Fatalf("%+v", reply)
		}
	}
	if after := s.Metric(t, calls); after != before || before == 0 {
		t.Errorf("the source had %v calls when the breaker opened, and %v later", before, after)
	}
	shop.Proxies["orders"].Heal()
	awaitWhole(t, s)
	if s.Metric(t, open) != 0 {
		t.Error("the breaker is still shown as open")
	}
}

func TestSlowQueriesAreStoppedAndLeaveTheBreakerClosed(t *testing.T) {
	t.Parallel()
	for engine, c := range map[string]struct{ sleep, running string }{
		"postgres": {"pg_sleep(600) IS NOT NULL", "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"},
		"mysql":    {"sleep(600 + id) = 0", "SELECT count(*) FROM information_schema.processlist WHERE db = database() AND state = 'User sleep'"},
	} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			db := testdb.New(t, engine)
			db.Exec(t, "CREATE TABLE things (id int PRIMARY KEY); INSERT INTO things VALUES (1)")
			s := Serve(t, Options{Sources: map[string]string{"main": db.URL}, Flags: []string{"--source-timeout", "2s"}, Schema: `
				type Query { slow: ThingConnection @paginate(where: "` + c.sleep + `")  things: ThingConnection @paginate }
				type Thing @rows(source: "main", table: "things") { id: Int! }`})
			var group sync.WaitGroup
			for range 6 {
				group.Go(func() {
					if reply, err := s.Post(t.Context(), "{ slow { nodes { id } } }", nil); err != nil || !blames(reply, "main") {
						t.Errorf("%+v, %v", reply, err)
					}
				})
			}
			group.Wait()
			Eventually(t, "the queries have stopped", func() bool {
				var n int
				Must(t, db.SQL.QueryRow(c.running).Scan(&n))
				return n == 0
			})
			s.Query(t, "{ things { nodes { id } } }", nil)
			if strings.Contains(s.Log(), "breaker") {
				t.Error("the breaker opened")
			}
		})
	}
}

func TestADegradedStartChecksASourceBeforeUsingIt(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	shop.Orders.Exec(t, "DROP INDEX by_time") // which would not keep a read from working
	for _, proxy := range shop.Proxies {
		proxy.Reset(t)
	}
	refusal := Refusal(t, shop.Options(unhurried...))
	s := Serve(t, shop.Options(append(unhurried, "--start-degraded")...))
	for _, source := range feedSources {
		if !strings.Contains(refusal, fmt.Sprintf("cannot reach the source %q", source)) {
			t.Errorf("the refusal does not name %s: %s", source, refusal)
		}
		if !strings.Contains(s.Log(), fmt.Sprintf(`it is checked when it is back","source":%q`, source)) {
			t.Errorf("the log does not say that %s is missing", source)
		}
	}
	if status, body := s.Get(t, "/readyz"); status != http.StatusOK {
		t.Errorf("/readyz gave %d %s", status, body)
	}

	for _, proxy := range shop.Proxies {
		proxy.Heal()
	}
	w := shop.Walk(0, 25, true, false)
	if page := w.Next(t, s.Client); !slices.Equal(page.MissingSources, []string{"orders"}) {
		t.Errorf("the page misses %v", page.MissingSources)
	}
	Eventually(t, "the log has the remedy", func() bool {
		s.Ask(t, firstPage, nil)
		return strings.Contains(s.Log(), "CREATE INDEX")
	})
	shop.Orders.Exec(t, "CREATE INDEX by_time ON orders (ts, id)")
	awaitWhole(t, s)
	w.Finish(t, s.Client)
}

func TestADegradedStartStopsOnBadCredentials(t *testing.T) {
	t.Parallel()
	options := newShop(t).Options(append(unhurried, "--start-degraded")...)
	for _, source := range feedSources {
		u, err := url.Parse(options.Sources[source])
		Must(t, err)
		u.User = url.UserPassword(u.User.Username(), "not-the-password")
		options.Sources[source] = u.String()
	}
	log := Refusal(t, options)
	for _, source := range feedSources {
		if !strings.Contains(log, fmt.Sprintf("source %q: the source refuses", source)) || strings.Contains(log, "not-the-password") {
			t.Errorf("the log should blame %s, and show no password:\n%s", source, log)
		}
	}
}
