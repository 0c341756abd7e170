package relay_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/99designs/gqlgen/graphql/handler"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/remote"
)

const parcelsSchema = `
	type Query {
		parcels(filter: ParcelFilter): ParcelConnection! @paginate
		depots: DepotConnection! @paginate
	}
	type Parcel @rows(source: "post", table: "parcels") { n: Int! @column(name: "id")  label: String
		scans: ScanConnection! @paginate @relation(to: "parcelId") }
	type Scan @rows(source: "depots", table: "scans") { n: Int! @column(name: "id")  parcelId: Int!  depotId: Int!
		parcel: Parcel @relation(from: "parcelId") }
	type Depot @rows(source: "depots", table: "depots") { n: Int! @column(name: "id")
		scans: ScanConnection! @paginate @relation(to: "depotId")
		parcels: ParcelConnection! @paginate @relation(via: ["scans.parcel"]) }
	input ScanFilter { depotId: Int @filter }
	input ParcelFilter {
		label: String @filter
		has: String @filter(field: "label", op: SUBSTRING)
		over: Int @filter(field: "n", op: GT)
		some: ScanFilter @filter(field: "scans", op: SOME)
		none: ScanFilter @filter(field: "scans", op: NONE)
		or: [ParcelFilter!] @filter(op: OR)
		not: ParcelFilter @filter(op: NOT)
	}`

// Of the parcels 1 to 700, depot 1 has scanned those up to 600. A third have no label.
const parcelCount, scannedCount = 700, 600

func labelOfParcel(n int) string { return []string{"", "Fragile", "heavy"}[n%3] }

// parcelServices returns a server over two services, which declare the protocol's features or do not.
func parcelServices(t *testing.T, declare bool) func(query string) string {
	number := func(n int) connection.Value { return connection.IntValue(int64(n)) }
	key := connection.ColumnInfo{Name: "id", Kind: connection.Int}
	parcels := memory.Table{Name: "parcels", Columns: []connection.ColumnInfo{key, {Name: "label", Kind: connection.Text, Nullable: true}}}
	scans := memory.Table{Name: "scans", Columns: []connection.ColumnInfo{key, {Name: "parcel_id", Kind: connection.Int}, {Name: "depot_id", Kind: connection.Int}}}
	depots := memory.Table{Name: "depots", Columns: []connection.ColumnInfo{key}, Rows: [][]connection.Value{{number(1)}}}
	for n := 1; n <= parcelCount; n++ {
		row := []connection.Value{number(n), {}}
		if label := labelOfParcel(n); label != "" {
			row[1] = connection.TextValue(label)
		}
		parcels.Rows = append(parcels.Rows, row)
		if n <= scannedCount {
			scans.Rows = append(scans.Rows, []connection.Value{number(n), number(n), number(1)})
		}
	}
	sources := map[string]connection.Source{}
	for name, tables := range map[string][]memory.Table{"post": {parcels}, "depots": {scans, depots}} {
		var store connection.Source
		store, err := memory.New(tables...)
		if err != nil {
			t.Fatal(err)
		}
		if !declare {
			store = struct{ connection.Source }{store}
		}
		var exposed []remote.Table
		for _, table := range tables {
			exposed = append(exposed, remote.Table{Name: table.Name, Columns: []string{"id", "label", "parcel_id", "depot_id"}})
		}
		service := httptest.NewServer(remote.Handler(store, exposed...))
		t.Cleanup(service.Close)
		sources[name], err = remote.Open(service.URL, remote.Options{Transport: service.Client().Transport})
		if err != nil {
			t.Fatal(err)
		}
	}
	schema, err := catalog.Load([]catalog.File{{Name: "schema.graphqls", Text: parcelsSchema}}, catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	executable, err := relay.NewSchema(t.Context(), schema, quiet(relay.Config{Sources: sources}))
	if err != nil {
		t.Fatal(err)
	}
	return func(query string) string { return post(t.Context(), handler.New(executable), query) }
}

func TestFiltersOverServices(t *testing.T) {
	for _, declare := range []bool{false, true} {
		ask := parcelServices(t, declare)
		for filter, passes := range map[string]func(n int) bool{
			`{not: {label: "heavy"}}`:                      func(n int) bool { return labelOfParcel(n) != "heavy" },
			`{or: [{label: "heavy"}, {over: 650}]}`:        func(n int) bool { return labelOfParcel(n) == "heavy" || n > 650 },
			`{has: "fRAG", over: 400}`:                     func(n int) bool { return labelOfParcel(n) == "Fragile" && n > 400 },
			`{none: {depotId: 1}}`:                         func(n int) bool { return n > scannedCount },
			`{some: {depotId: 1}, not: {has: "a"}}`:        func(n int) bool { return n <= scannedCount && labelOfParcel(n) == "" },
			`{or: [{none: {}}, {not: {not: {has: "v"}}}]}`: func(n int) bool { return n > scannedCount || labelOfParcel(n) == "heavy" },
		} {
			var want, got []int
			for n := 1; n <= parcelCount; n++ {
				if passes(n) {
					want = append(want, n)
				}
			}
			for after, more := "null", true; more; {
				body := ask(`{ parcels(first: 90, after: ` + after + `, filter: ` + filter + `) { nodes { n } totalCount pageInfo { hasNextPage endCursor } } }`)
				var reply struct {
					Data struct {
						Parcels struct {
							Nodes      []struct{ N int }
							TotalCount int
							PageInfo   struct {
								HasNextPage bool
								EndCursor   string
							}
						}
					}
				}
				err := json.Unmarshal([]byte(body), &reply)
				page := reply.Data.Parcels
				if err != nil || page.TotalCount != len(want) {
					t.Fatalf("features %t, %s: want a count of %d, got %.300s", declare, filter, len(want), body)
				}
				for _, node := range page.Nodes {
					got = append(got, node.N)
				}
				after, more = fmt.Sprintf("%q", page.PageInfo.EndCursor), page.PageInfo.HasNextPage
			}
			if !slices.Equal(got, want) {
				t.Errorf("features %t, %s:\n got %v\nwant %v", declare, filter, got, want)
			}
		}
		const want = `{"data":{"depots":{"nodes":[{"parcels":{"nodes":[{"n":599},{"n":600}],"totalCount":600}}]}}}`
		if got := ask(`{ depots(first: 1) { nodes { parcels(last: 2) { nodes { n } totalCount } } } }`); got != want {
			t.Errorf("features %t, via: %s", declare, got)
		}
	}
}
