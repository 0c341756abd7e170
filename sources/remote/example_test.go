package remote_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/remote"
)

// A service exposes one table, and the other end probes it.
func ExampleHandler() {
	store, err := memory.New(memory.Table{
		Name:    "refunds",
		Columns: []connection.ColumnInfo{{Name: "id", Kind: connection.Int}},
		Rows:    [][]connection.Value{{connection.IntValue(3)}, {connection.IntValue(1)}, {connection.IntValue(2)}},
	})
	if err != nil {
		panic(err)
	}
	service := httptest.NewServer(remote.Handler(store, remote.Table{Name: "refunds", Columns: []string{"id"}}))
	defer service.Close()

	source, err := remote.Open(service.URL, remote.Options{})
	if err != nil {
		panic(err)
	}
	defer source.Close()
	byID := &connection.Query{Table: "refunds", Order: []connection.Key{{Column: connection.Column{Name: "id", Kind: connection.Int}}}}
	fmt.Println("faults:", source.Probe(context.Background(), byID))
	// Output: faults: []
}
