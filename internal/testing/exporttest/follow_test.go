package exporttest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/cli"
	"github.com/riffle-graphql/riffle/internal/schema/infer"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

var following = []string{"--into", "shop.feed", "--follow", "--interval", "10ms", "--unrestricted"}

// run runs another command than export on the shop, and returns its standard output.
func (s *shop) run(words ...string) string {
	s.t.Helper()
	var out, log bytes.Buffer
	args := append(append([]string{"riffle"}, words...), s.command(nil)[3:]...)
	if status := cli.Run(s.t.Context(), args, &out, &log); status != 0 {
		s.t.Fatalf("%q failed:\n%s%s", words, &out, &log)
	}
	return out.String()
}

func (s *shop) installTriggers() {
	for name, db := range map[string]*testdb.DB{"shop": s.db, "billing": s.billing} {
		db.Script(s.t, s.run("triggers", name))
	}
}

// change makes one random change to a row, or to several.
func (s *shop) change(rng *rand.Rand, fresh int) {
	id, owner, orders := 1+rng.IntN(20), 1+rng.IntN(4), pick(rng, "orders_eu", "orders_us")
	if rng.IntN(3) == 0 {
		s.billing.Exec(s.t, pick(rng,
			fmt.Sprintf("INSERT INTO refunds VALUES (%d, %[1]d, '2024-01-01T01:00:00Z', 1, 1, 1, %d)", fresh, owner),
			fmt.Sprintf("UPDATE refunds SET customer_id = %d, issued_at = '2024-01-02T00:00:00Z' WHERE serial = %d", owner, id),
			fmt.Sprintf("UPDATE refunds SET id = %d WHERE serial = %d", -fresh, id),
			fmt.Sprintf("DELETE FROM refunds WHERE serial = %d", id)))
		return
	}
	s.db.Exec(s.t, pick(rng,
		fmt.Sprintf("INSERT INTO %s (id, created_at) VALUES (%d, '2024-01-01Z')", orders, -fresh),
		fmt.Sprintf("UPDATE %s SET customer_id = %d, created_at = created_at + interval '1 hour' WHERE id %% 7 = %d", orders, owner, id),
		fmt.Sprintf("UPDATE %s SET id = %d WHERE id = %d", orders, fresh, id),
		fmt.Sprintf("DELETE FROM %s WHERE id = %d", orders, id),
		fmt.Sprintf("UPDATE disputes SET withdrawn = NOT withdrawn WHERE serial %% 5 = %d", id%5),
		fmt.Sprintf("UPDATE disputes SET bank = 'b%d', customer_id = %d WHERE serial = %d", fresh, owner, id)))
}

// awaitSame waits until each caller gets from the read model what the live merge gives.
func (s *shop) awaitSame(p *process) {
	s.t.Helper()
	live, pointed := s.serve(false), s.serve(true)
	for owner := 1; owner <= 4; owner++ {
		list, claims := object{"first": 100}, object{"sub": owner}
		want := live.ask(pageQuery, list, claims)
		got, deadline := "", time.Now().Add(time.Minute)
		p.await(func() bool {
			got = pointed.ask(pageQuery, list, claims)
			return got == want || time.Now().After(deadline)
		})
		if got != want || strings.Contains(want, `"errors"`) {
			_ = p.Process.Kill() // so that its log may be read
			p.status()
			s.t.Fatalf("got  %s\nwant %s\nThe follower said: %s", got, want, &p.log)
		}
	}
}

func TestAFollowerEndsEqualToTheLiveMerge(t *testing.T) {
	s, rng := newShop(t, 20), testkit.Rand(t, 3)
	s.restrict()
	s.export("--into", "shop.feed", "--unrestricted")
	s.db.Exec(t, "DELETE FROM orders_eu WHERE id = 20") // before there is a log
	s.installTriggers()
	p := s.start(nil, following...)
	s.awaitSame(p)

	slow, err := s.db.SQL.BeginTx(t.Context(), nil)
	must(t, err)
	_, err = slow.Exec("INSERT INTO disputes VALUES ('late', md5('late')::uuid, -1, '2024-01-01Z', 0, 1, false)")
	must(t, err)
	for step := range 90 {
		s.change(rng, 100+step)
		switch step % 30 {
		case 10:
			must(t, p.Process.Kill())
			p.status()
		case 15:
			p = s.start(nil, following...)
		case 20:
			s.export("--into", "shop.feed", "--unrestricted", "--batch-size", "20")
		}
	}
	s.awaitSame(p)
	must(t, slow.Commit())
	s.awaitSame(p)
	s.db.Exec(t, "TRUNCATE orders_us")
	s.awaitSame(p)
	must(t, p.Process.Signal(syscall.SIGTERM))
	same(t, "the status", 0, p.status())
	if strings.Contains(p.log.String(), "failed") {
		t.Errorf("it said: %s", &p.log)
	}
}

func TestARebuildDoesNotBringBackARowThatIsDeletedDuringIt(t *testing.T) {
	s := newShop(t, 10)
	s.installTriggers()
	p := s.start(nil, following...)
	p.await(func() bool { return s.value("SELECT 1 FROM riffle_runs WHERE samples IS NOT NULL") != "" })
	must(t, p.Process.Kill())
	p.status()
	s.db.Exec(t, `CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN DELETE FROM orders_us WHERE id = 3; RETURN NEW; END $$;
		CREATE TRIGGER meddle AFTER INSERT ON riffle_batches FOR EACH ROW EXECUTE FUNCTION meddle()`)
	s.export("--into", "shop.feed")
	same(t, "rows read", 40, s.count("SELECT sum((record->>'count')::int) FROM riffle_batches"))
	same(t, "rows at the swap", 39, s.count("SELECT count(*) FROM feed"))
}

func TestRepairMendsInPlaceWithNoLog(t *testing.T) {
	s, rng := newShop(t, 20), testkit.Rand(t, 4)
	s.restrict()
	s.export("--into", "shop.feed", "--unrestricted")
	const untouched = "SELECT xmin::text || tableoid FROM feed WHERE __typename = 'Refund' ORDER BY __rank LIMIT 1"
	before := s.value(untouched)
	s.db.Exec(t, "DELETE FROM orders_eu WHERE id = 1; UPDATE feed SET score = 99 WHERE __typename = 'Dispute'")
	p := s.start(nil, append([]string{"--repair", "50ms"}, following...)...)
	s.awaitSame(p)
	same(t, "rows that the copy alone had wrong", 0, s.count("SELECT count(*) FROM feed WHERE score = 99"))
	if after := s.value(untouched); after != before || before == "" {
		t.Errorf("a row that was right was %q, and is %q", before, after)
	}
	for step := range 30 {
		s.change(rng, 100+step)
	}
	s.awaitSame(p)
	s.fails("settings of --follow", "--into", "shop.feed", "--repair", "1h")
}

func TestCheckSaysWhichTablesHaveTriggers(t *testing.T) {
	s := newShop(t, 1)
	inferred := func() string {
		var sources []infer.Source
		for name, source := range s.sources() {
			sources = append(sources, infer.Source{Name: name, Describer: source.(connection.Describer)})
		}
		schema, err := infer.Schema(t.Context(), sources, infer.Options{})
		must(t, err)
		return schema
	}
	says := func(wants ...string) {
		t.Helper()
		report := s.run("check")
		for _, want := range wants {
			if !strings.Contains(report, want) {
				t.Errorf("no %q in:\n%s", want, report)
			}
		}
	}
	s.export("--into", "shop.feed")
	before := inferred()
	says("change log, missing: billing.refunds, shop.")
	s.installTriggers()
	same(t, "the inferred schema", before, inferred())
	says("change log, logged: shop.", "change log, partial: billing.refunds", "REPLACE")
	s.db.Exec(t, "ALTER TABLE disputes DISABLE TRIGGER ALL; DROP TRIGGER riffle_log_rows ON orders_us")
	says(`the triggers of "disputes" are stale`, `"orders_us" has no triggers`)
	s.db.Script(t, s.run("triggers", "shop", "--drop"))
	same(t, "triggers left", 0, s.count("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'riffle%'"))
}

func TestAFollowerSaysWhichChangesItDoesNotSee(t *testing.T) {
	s := newShop(t, 2)
	s.write("schema.graphqls", strings.Replace(s.schema(true), "NOT withdrawn", "customer_id IN (SELECT id FROM customers)", 1))
	s.installTriggers()
	log, err := os.Create(s.path("log"))
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var follower sync.WaitGroup
	follower.Go(func() { cli.Run(ctx, s.command(following), io.Discard, log) })
	defer log.Close()
	defer follower.Wait()
	defer stop()
	awaitOnce := func(sentence string) {
		t.Helper()
		testkit.Poll{Limit: time.Minute}.Until(t, "the follower says: "+sentence, func() bool {
			return strings.Count(read(t, s.path("log")), sentence) == 1
		})
	}
	const ofSQL = `Of shop.disputes, "customer_id IN (SELECT id FROM customers)" may depend on more than the row`
	awaitOnce(ofSQL)
	s.db.Exec(t, "ALTER TABLE orders_eu DISABLE TRIGGER ALL")
	awaitOnce("The triggers of shop.orders_eu are stale, so its updates and deletes need a rebuild")
	awaitOnce(ofSQL)
}
