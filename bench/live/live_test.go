// Package live measures live lists with many subscribers, each on a connection of its own. See docs/live.md.
//
//	go test ./bench/live -bench . -benchtime 1x -timeout 30m
package live

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-graphql/riffle/internal/testing/livetest"
	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

var (
	subscribers = flag.Int("subscribers", 10_000, "how many subscribe")
	duration    = flag.Duration("duration", 30*time.Second, "how long each benchmark writes, or waits")
	rate        = flag.Int("rate", 200, "writes a second")
	transport   = flag.String("transport", "socket", "socket or events")
	program     = flag.String("program", "", "the riffle to measure; by default it is built")
)

const (
	schema = `
		type Query { messages: MessageConnection! @paginate(live: true, direction: DESC) }
		type Message implements Node @rows(source: "main", table: "messages") @restrict(field: "owner", claim: "team") {
			id: ID!  owner: Int! @hidden  note: String!  sentAt: DateTime!
		}`
	table = `
		CREATE TABLE messages (id bigserial PRIMARY KEY, owner integer NOT NULL, note text NOT NULL, sent_at timestamptz NOT NULL DEFAULT now());
		INSERT INTO messages (owner, note) SELECT n %% %[1]d, 'an earlier message, of about this length' FROM generate_series(1, 25 * %[1]d) n;
		CREATE INDEX ON messages (owner, id); ANALYZE messages`
	edge      = "{ cursor node { id note sentAt } }"
	operation = "subscription { messages(first: 20) { reset order removed added " + edge + " changed " + edge + " } }"
)

// site is a server whose subscribers see the rows of their team.
type site struct {
	*systemtest.Server
	db    *testdb.DB
	teams int
	log   *testdb.StatementLog

	mu sync.Mutex
	// delays holds, for each new row that a subscriber got, the time since just before it was inserted.
	delays []time.Duration
}

type options struct {
	teams                   int
	triggers, logStatements bool
}

func start(b *testing.B, o options) *site {
	s := &site{db: testdb.Postgres(b), teams: o.teams}
	s.db.Exec(b, fmt.Sprintf(table, o.teams))
	riffle := build(b)
	if o.triggers {
		installTriggers(b, riffle, s.db)
	}
	if o.logStatements {
		s.log = s.db.LogStatements(b)
	}
	s.Server = systemtest.Serve(b, systemtest.Options{
		Program: riffle, Schema: schema, Sources: map[string]string{"main": s.db.URL}, Env: []string{"RIFFLE_JWT_SECRET=" + livetest.Secret},
		Flags: []string{"--max-subscriptions", strconv.Itoa(*subscribers)},
	})
	s.subscribe(b)
	return s
}

func installTriggers(b *testing.B, riffle string, db *testdb.DB) {
	file := filepath.Join(b.TempDir(), "schema.graphqls")
	systemtest.Must(b, os.WriteFile(file, []byte(schema), 0o600))
	script, err := exec.Command(riffle, "triggers", "main", "--schema", file, "--source", "main="+db.URL).Output()
	systemtest.Must(b, err)
	db.Script(b, string(script))
}

func build(b *testing.B) string {
	if *program != "" {
		return *program
	}
	path := filepath.Join(b.TempDir(), "riffle")
	if out, err := exec.Command("go", "build", "-o", path, "github.com/riffle-graphql/riffle").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return path
}

// subscribe returns when every subscriber has had its first event.
func (s *site) subscribe(b *testing.B) {
	ctx, leave := context.WithCancel(context.Background())
	var listening sync.WaitGroup
	b.Cleanup(func() {
		leave()
		listening.Wait()
	})
	var joining errgroup.Group
	joining.SetLimit(200)
	began := time.Now()
	for i := range *subscribers {
		joining.Go(func() error {
			token := livetest.Token(map[string]any{"sub": strconv.Itoa(i), "team": i % s.teams}, time.Hour)
			stream, err := livetest.Transports[*transport](ctx, s.URL, livetest.Ask{Query: operation, Authorization: token})
			if err != nil {
				return err
			}
			if first, err := stream.Next(); err != nil || bytes.Count(first, []byte(`"cursor"`)) != 20 {
				return fmt.Errorf("the first event is %.300s: %w", first, err)
			}
			listening.Go(func() {
				if err := s.listen(stream); ctx.Err() == nil {
					b.Error(err)
				}
			})
			return nil
		})
	}
	systemtest.Must(b, joining.Wait())
	b.ReportMetric(time.Since(began).Seconds(), "s-to-subscribe")
}

var (
	epoch    = time.Now()
	sentMark = []byte(`"note":"sent `)
)

func (s *site) listen(stream livetest.Stream) error {
	for {
		event, err := stream.Next()
		if err != nil {
			return err
		}
		if bytes.HasPrefix(event, []byte(`{"errors"`)) {
			return fmt.Errorf("an event is %.300s", event)
		}
		now := time.Since(epoch)
		for _, rest := range bytes.Split(event, sentMark)[1:] {
			sent, err := strconv.ParseInt(string(rest[:bytes.IndexByte(rest, '"')]), 10, 64)
			if err != nil {
				return err
			}
			s.mu.Lock()
			s.delays = append(s.delays, now-time.Duration(sent))
			s.mu.Unlock()
		}
	}
}

// write inserts rows for random teams, waits until all of their subscribers have them, and reports the delays.
func (s *site) write(b *testing.B, writes int) {
	random := rand.New(rand.NewPCG(1, 1))
	began, cpu, deliveries := time.Now(), s.Metric(b, "process_cpu_seconds_total"), 0
	for i := range writes {
		time.Sleep(time.Until(began.Add(*duration * time.Duration(i) / time.Duration(writes))))
		team := random.IntN(s.teams)
		deliveries += (*subscribers - team + s.teams - 1) / s.teams
		s.db.Exec(b, "INSERT INTO messages (owner, note) VALUES ($1, $2)", team, fmt.Sprint("sent ", int64(time.Since(epoch))))
	}
	b.ReportMetric(float64(writes)/max(time.Since(began), *duration).Seconds(), "writes/s")
	systemtest.Eventually(b, "every row has arrived", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.delays) >= deliveries
	})
	b.ReportMetric((s.Metric(b, "process_cpu_seconds_total")-cpu)/time.Since(began).Seconds(), "cores")
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.Sort(s.delays)
	b.ReportMetric(s.delays[len(s.delays)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(s.delays[len(s.delays)*99/100].Seconds()*1000, "p99-ms")
}

// watchMemory reports the most that the server has had resident, once the benchmark has called what it returns.
func (s *site) watchMemory(b *testing.B) (report func()) {
	done, most := make(chan struct{}), 0.0
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			most = max(most, s.Metric(b, "process_resident_memory_bytes"))
			select {
			case <-done:
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
	})
	return func() {
		close(done)
		watching.Wait()
		b.ReportMetric(most/(1<<20), "MiB")
		b.ReportMetric(0, "ns/op")
	}
}

// BenchmarkOwnPages gives each subscriber a page of their own.
func BenchmarkOwnPages(b *testing.B) {
	for _, mode := range []string{"polling", "triggers"} {
		b.Run(mode, func(b *testing.B) {
			s := start(b, options{teams: *subscribers, triggers: mode == "triggers"})
			defer s.watchMemory(b)()
			s.write(b, int(duration.Seconds()*float64(*rate)))
		})
	}
}

// BenchmarkIdle counts what PostgreSQL is sent while nothing changes.
func BenchmarkIdle(b *testing.B) {
	for _, mode := range []string{"polling", "triggers"} {
		b.Run(mode, func(b *testing.B) {
			s := start(b, options{teams: *subscribers, triggers: mode == "triggers", logStatements: true})
			defer s.watchMemory(b)()
			s.log.Take(b)
			time.Sleep(*duration)
			b.ReportMetric(float64(len(s.log.Take(b)))/duration.Seconds(), "statements/s")
		})
	}
}

// BenchmarkOnePage has all subscribers, with different tokens, share a page that changes every two seconds.
func BenchmarkOnePage(b *testing.B) {
	s := start(b, options{teams: 1, triggers: true})
	defer s.watchMemory(b)()
	const reads = "riffle_live_reads_total"
	before, writes := s.Metric(b, reads), max(int(duration.Seconds()/2), 1)
	s.write(b, writes)
	b.ReportMetric((s.Metric(b, reads)-before)/float64(writes), "reads/change")
}
