package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func heading(columns ...string) {
	fmt.Printf("\n| %s |\n| --- |%s\n", strings.Join(columns, " | "), strings.Repeat(" ---: |", len(columns)-1))
}

func percent(part, whole *subject) string {
	return fmt.Sprintf("%.0f%%", 100*part.median()/whole.median())
}

// timesFaster compares the first subject's rate with that of the faster of the next two.
func timesFaster(s []*subject) float64 { return s[0].median() / max(s[1].median(), s[2].median()) }

func (b *bench) peers(workloads []workload) {
	servers := []*server{b.standalone(), b.postGraphile("smart-tags.sql"), b.ent()}
	var groups []group
	peaks := make([]int, len(servers))
	heading("Requests a second", "Riffle", "PostGraphile", "ent", "Bare SQL", "Times the faster peer", "Share of bare SQL")
	for _, w := range workloads {
		s := append(b.subjects(w, servers...), b.floor(w))
		b.measure(clients, s...)
		share := percent(s[0], s[3])
		if w.capped {
			share = "n/a"
		}
		fmt.Printf("| %s | %s | %s | %s | %s | %.1f | %s |\n", w, s[0], s[1], s[2], s[3], timesFaster(s), share)
		groups = append(groups, group{w.String(), s[:3]})
		for i, server := range servers {
			peaks[i] = max(peaks[i], server.residentMiB())
		}
	}
	fmt.Printf("| Resident memory, MiB | %d | %d | %d | | | |\n", peaks[0], peaks[1], peaks[2])
	if *chart != "" {
		b.must(os.WriteFile(*chart, []byte(drawChart(servers, groups)), 0o644))
	}
}

func (b *bench) inApplication(workloads []workload) {
	servers := []*server{b.standalone(), b.application("GOGC=400"), b.application(), b.application("STOCK_POST=1")}
	heading("Share of standalone", "`relay.POST`, `GOGC=400`", "`relay.POST`", "gqlgen's `transport.POST`")
	for _, w := range workloads {
		s := b.subjects(w, servers...)
		b.measure(clients, s...)
		fmt.Printf("| %s | %s | %s | %s |\n", w, percent(s[1], s[0]), percent(s[2], s[0]), percent(s[3], s[0]))
	}
}

// scales leaves out the peers, which are too slow on the larger tables.
func (b *bench) scales(workloads []workload) {
	small := *b
	defer func() { b.scale, b.postgres = small.scale, small.postgres }()
	servers := []*server{b.standalone(), nil}
	b.loadPostgres(10, *larger)
	servers[1] = b.standalone()
	heading("Requests a second", "1 million orders", "10 million", "Share")
	for _, w := range workloads {
		s := append(small.subjects(w, servers[0]), b.subjects(w, servers[1])...)
		b.measure(clients, s...)
		fmt.Printf("| %s | %s | %s | %s |\n", w, s[0], s[1], percent(s[1], s[0]))
	}
	fmt.Printf("| Resident memory, MiB | %d | %d | |\n", servers[0].residentMiB(), servers[1].residentMiB())
}

func (b *bench) engines(workloads []workload) {
	servers := []*server{
		b.standalone(), b.riffle("SQLite", benchSchema, "main="+b.copyTo("sqlite")), b.riffle("MySQL", benchSchema, "main="+b.copyTo("mysql")),
		b.riffle("HTTP", benchSchema, "main="+b.service()),
	}
	heading("Requests a second", "PostgreSQL", "SQLite", "MariaDB or MySQL", "HTTP service on PostgreSQL")
	for _, w := range workloads {
		s := b.subjects(w, servers...)
		b.measure(clients, s...)
		fmt.Printf("| %s | %s | %s (%s) | %s (%s) | %s (%s) |\n", w, s[0], s[1], percent(s[1], s[0]), s[2], percent(s[2], s[0]), s[3], percent(s[3], s[0]))
	}
}

const growthSchema = `
type Query {
  orders: OrderConnection! @paginate(sort: "Sort", maxSize: 1000)
  customers: CustomerConnection! @paginate(maxSize: 1000)
}
type Order %s { rowId: BigInt! @column(name: "id")  status: String!  createdAt: DateTime!  customerId: BigInt! @hidden }
type Customer @rows(source: "s0", table: "customers") {
  rowId: BigInt! @column(name: "id")
  orders: OrderConnection! @paginate(sort: "Sort") @relation(to: "customerId")
}
enum Sort { CREATED_AT @sort(by: "createdAt") }`

// growth times one client while one thing grows tenfold, twice.
func (b *bench) growth([]workload) {
	// Each source is the same table under another label, so the rows are spread evenly.
	sharded := func(n int) *server {
		var rows, sources []string
		for i := range n {
			rows, sources = append(rows, fmt.Sprintf(`@rows(source: "s%d", table: "orders", shard: "%03[1]d")`, i)), append(sources, fmt.Sprintf("s%d=%s", i, b.postgres))
		}
		schema := filepath.Join(b.folder, fmt.Sprint(n, ".graphqls"))
		b.must(os.WriteFile(schema, fmt.Appendf(nil, growthSchema, strings.Join(rows, " ")), 0o644))
		return b.riffle("Riffle", schema, sources...)
	}
	const orders = "orders(first: %d) { edges { cursor node { rowId status createdAt } } }"
	one := sharded(1)
	heading("Microseconds a request", "Smallest", "10 times", "100 times")
	row := func(title string, ask func(times int) (*server, string)) {
		var s []*subject
		for _, times := range []int{1, 10, 100} {
			server, query := ask(times)
			s = append(s, asking(server, []page{{request: server.request("{ "+query+" }", "")}}))
		}
		b.measure(1, s...)
		fmt.Printf("| %s | %.0f | %.0f | %.0f |\n", title, 1e6/s[0].median(), 1e6/s[1].median(), 1e6/s[2].median())
	}
	row("A page of 10, 100 and 1,000 rows", func(times int) (*server, string) { return one, fmt.Sprintf(orders, 10*times) })
	row("Pages of 10 under 10, 100 and 1,000 parents", func(times int) (*server, string) {
		return one, fmt.Sprintf("customers(first: %d) { nodes { "+orders+" } }", 10*times, 10)
	})
	row("A page of 50 from 1, 10 and 100 sources", func(times int) (*server, string) { return sharded(times), fmt.Sprintf(orders, 50) })
}
