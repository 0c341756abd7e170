package export_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/postgres"
)

const scratch = "riffle_bench_export"

// BenchmarkPage deals the newest million orders out to some sources, which are tables of a scratch schema with a
// connection each. One client then walks pages of 50 through gqlgen's handler, merged live and from the read model.
func BenchmarkPage(b *testing.B) {
	riffle, conn := build(b), connect(b)
	for _, n := range []int{3, 64} {
		b.Run(fmt.Sprintf("sources=%d", n), func(b *testing.B) {
			script, rows, names := "DROP SCHEMA IF EXISTS "+scratch+" CASCADE; CREATE SCHEMA "+scratch+";", "", []string{"model"}
			for i := range n {
				table := fmt.Sprintf("%s.orders%d", scratch, i)
				script += fmt.Sprintf(`CREATE TABLE %s (LIKE orders);
					INSERT INTO %[1]s SELECT * FROM orders WHERE id > (SELECT max(id) - 1000000 FROM orders) AND id %% %d = %d;
					ALTER TABLE %[1]s ADD PRIMARY KEY (id); CREATE INDEX ON %[1]s (created_at, id); ANALYZE %[1]s;`, table, n, i)
				names, rows = append(names, fmt.Sprint("s", i)), rows+fmt.Sprintf(` @rows(source: "s%d", table: %q)`, i, table)
			}
			_, err := conn.Exec(b.Context(), script)
			must(b, err)
			b.Cleanup(func() { _, _ = conn.Exec(context.Background(), "DROP SCHEMA "+scratch+" CASCADE") })
			schema := func(option string) string {
				return `type Query { orders: OrderConnection! @paginate(sort: "Sort", direction: DESC` + option + `) }
					enum Sort { CREATED_AT @sort(by: "createdAt") }
					type Order implements Node` + rows + ` { id: ID! status: String! totalCents: BigInt! createdAt: DateTime! }`
			}
			path := filepath.Join(b.TempDir(), "schema.graphqls")
			must(b, os.WriteFile(path, []byte(schema("")), 0o600))
			cmd := exec.Command(riffle, "export", "orders", "--schema", path, "--into", "model."+scratch+".feed")
			for _, name := range names {
				cmd.Args = append(cmd.Args, "--source", name+"="+oneConnection(databaseURL(b)))
			}
			start := time.Now()
			peak := run(b, cmd)
			took := time.Since(start)

			b.Run("live", func(b *testing.B) { walk(b, schema(""), names) })
			b.Run("read-model", func(b *testing.B) {
				walk(b, schema(`, readModel: "model.`+scratch+`.feed"`), names)
				b.ReportMetric(took.Seconds(), "build-s")
				b.ReportMetric(float64(peak)/1024, "build-MiB")
			})
		})
	}
}

// oneConnection keeps 65 pools within PostgreSQL's default limit.
func oneConnection(url string) string {
	if strings.Contains(url, "?") {
		return url + "&pool_max_conns=1"
	}
	return url + "?pool_max_conns=1"
}

func walk(b *testing.B, schema string, names []string) {
	sources := map[string]connection.Source{}
	for _, name := range names {
		pool, err := pgxpool.New(b.Context(), oneConnection(databaseURL(b)))
		must(b, err)
		defer pool.Close()
		sources[name] = postgres.New(pool)
	}
	loaded, err := catalog.Load([]catalog.File{{Name: "bench", Text: schema}}, catalog.Options{})
	must(b, err)
	served, err := relay.NewSchema(b.Context(), loaded, relay.Config{Sources: sources, CursorKeys: []string{strings.Repeat("k", 32)}, SourceTimeout: time.Minute})
	must(b, err)
	server := handler.New(served)
	server.AddTransport(transport.POST{})
	server.SetQueryCache(lru.New[*ast.QueryDocument](1))

	after := ""
	page := func() time.Duration {
		const query = `query($after: String) { orders(first: 50, after: $after) { edges { cursor node { id status totalCents createdAt } } pageInfo { hasNextPage endCursor } } }`
		body := fmt.Appendf(nil, `{"query": %q, "variables": {"after": %q}}`, query, after)
		request, reply := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Content-Type", "application/json")
		start := time.Now()
		server.ServeHTTP(reply, request)
		took := time.Since(start)
		var answer struct {
			Data struct {
				Orders struct{ PageInfo struct{ EndCursor string } }
			}
			Errors []any
		}
		if err := json.Unmarshal(reply.Body.Bytes(), &answer); err != nil || answer.Errors != nil {
			b.Fatal(err, answer.Errors)
		}
		after = answer.Data.Orders.PageInfo.EndCursor // empty past the end, which starts again
		return took
	}
	for range 20 { // until PostgreSQL keeps its plans
		page()
	}
	var times []time.Duration
	for b.Loop() {
		times = append(times, page())
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}
