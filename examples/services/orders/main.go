// The orders service keeps its table in SQLite. It prints its URL, and serves until it is stopped.
package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/riffle-graphql/riffle/sources/remote"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

// Two orders every ten minutes, so that times tie.
const table = `
CREATE TABLE orders (ts DATETIME NOT NULL, id INTEGER PRIMARY KEY, payload TEXT NOT NULL);
CREATE INDEX orders_by_time ON orders (ts, id);
WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 200)
INSERT INTO orders SELECT
	strftime('%Y-%m-%dT%H:%M:%SZ', '2024-05-01', (id / 2 * 10) || ' minutes'), id,
	json_object('item', '["kettle", "lamp", "rug"]' ->> (id % 3), 'cents', 1500 + id * 25)
FROM n`

func main() {
	address := flag.String("listen", "127.0.0.1:0", "the address to serve on")
	flag.Parse()
	db, err := sql.Open("sqlite", "file:/orders?vfs=memdb")
	if err != nil {
		log.Fatal(err)
	}
	keeper, err := db.Conn(context.Background()) // a database in memory lasts while it has a connection
	if err != nil {
		log.Fatal(err)
	}
	if _, err := keeper.ExecContext(context.Background(), table); err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, remote.Handler(sqlite.New(db), remote.Table{Name: "orders", Columns: []string{"ts", "id", "payload"}})))
}
