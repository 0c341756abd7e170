// The refunds service keeps its table in a slice. It prints its URL, and serves until it is stopped.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/remote"
)

func main() {
	address := flag.String("listen", "127.0.0.1:0", "the address to serve on")
	flag.Parse()
	table := memory.Table{Name: "refunds", PrimaryKey: []string{"id"}, Columns: []connection.ColumnInfo{
		{Name: "ts", Kind: connection.Time}, {Name: "id", Kind: connection.Int}, {Name: "payload", Kind: connection.JSON},
	}}
	for id := 1; id <= 40; id++ {
		table.Rows = append(table.Rows, []connection.Value{
			connection.TimeValue(time.Date(2024, 5, 1, 0, 25*id, 0, 0, time.UTC)),
			connection.IntValue(int64(id)),
			connection.JSONValue(fmt.Sprintf(`{"order": %d, "cents": %d}`, 4*id, 500+10*id)),
		})
	}
	source, err := memory.New(table)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, remote.Handler(source, remote.Table{Name: "refunds", Columns: []string{"ts", "id", "payload"}})))
}
