package systemtest

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestAWalkAlternatesBetweenReplicasWhileKeysRotate(t *testing.T) {
	t.Parallel()
	const next = "the cursor key that replaces the first"
	shop := newShop(t)
	serve := func(keys string) *Server {
		options := shop.Options(unhurried...)
		options.Env = []string{"RIFFLE_CURSOR_KEYS=" + keys}
		return Serve(t, options)
	}
	replicas := []*Server{serve(Key), serve(Key)}
	w, idler := shop.Walk(0, 10, false, false), shop.Walk(0, 10, false, false)
	idler.Next(t, replicas[0].Client)
	for _, keys := range []string{Key + "," + next, next + "," + Key, next} {
		for i := range replicas {
			Must(t, replicas[i].Stop())
			replicas[i] = serve(keys)
			for _, turn := range []int{0, 1, 0} {
				w.Next(t, replicas[turn].Client)
			}
		}
	}
	w.Finish(t, replicas[1].Client)
	reply, err := idler.Step(t.Context(), replicas[0].Client)
	if err != nil || reply.Code() != "CURSOR_INVALID" {
		t.Errorf("a cursor of the retired key gave %+v, %v", reply, err)
	}
}

// walkTogether makes walks of every kind at once, so that they share the server's connections.
func walkTogether(t *testing.T, shop *Shop, s *Server) {
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			for w := shop.Walk(i/2, 20+i, false, i%2 == 0); !w.Done; {
				if reply, err := w.Step(t.Context(), s.Client); err != nil || reply.Errors != nil {
					t.Errorf("%+v, %v", reply, err)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestThroughPgBouncerInTransactionMode(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	pooler, options := shop.Orders.PgBouncer(t), shop.Options(unhurried...)
	options.Sources["orders"] = pooler.URL
	s := Serve(t, options)
	walkTogether(t, shop, s)
	for range 4 { // the pooler's other clients get the same sessions, which must not be left read-only
		pooler.Exec(t, "UPDATE orders SET note = note WHERE id = 1")
	}
	outage(t, shop, s, "orders", func() { pooler.Stop(t) }, func() { pooler.Start(t) })
}

func TestOnAStandby(t *testing.T) {
	t.Parallel()
	shop := NewShop(t, testdb.PrivatePostgres(t), 120, 3)
	standby, options := shop.Orders.Standby(t), shop.Options(unhurried...)
	standby.CatchUp(t)
	options.Sources["orders"] = standby.URL
	s := Serve(t, options)
	walkTogether(t, shop, s)
	shop.Orders.Exec(t, "DELETE FROM orders WHERE id > 100")
	standby.CatchUp(t)
	shop.Orders.Stop(t)
	if n := s.Query(t, "{ list: orders { totalCount } }", nil).List.TotalCount; n != 100 {
		t.Errorf("%d orders, want 100", n)
	}
}

func TestDrainingLosesNoRequest(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	s := Serve(t, shop.Options(append(unhurried, "--drain-delay", "3s")...))
	lock, err := shop.Orders.SQL.Begin()
	Must(t, err)
	defer lock.Rollback() //nolint:errcheck // it has ended, unless the test failed
	_, err = lock.Exec("LOCK TABLE orders")
	Must(t, err)

	const held = 16
	var group sync.WaitGroup
	for range held {
		group.Go(func() {
			if reply, err := s.Post(t.Context(), firstPage, nil); err != nil || reply.Errors != nil || len(reply.Data.List.Edges) != 30 {
				t.Errorf("a request that was running gave %+v, %v", reply, err)
			}
		})
	}
	Eventually(t, "the requests wait for the lock", func() bool { return s.Metric(t, "riffle_requests_in_flight") == held })
	s.Terminate()
	Eventually(t, "/readyz fails", func() bool {
		status, body := s.Get(t, "/readyz")
		return status == http.StatusServiceUnavailable && strings.Contains(body, "draining")
	})
	// New requests are served until the port closes.
	served := 0
	Eventually(t, "the port closes", func() bool {
		reply, err := s.Post(t.Context(), "{ customers { nodes { id } } }", nil)
		if err == nil && reply.Errors == nil {
			served++
		} else if err == nil {
			t.Errorf("%+v", reply.Errors)
		}
		return err != nil
	})
	if served == 0 {
		t.Error("no request was served during the delay")
	}
	Must(t, lock.Rollback())
	group.Wait()
	Must(t, s.Wait())
}
