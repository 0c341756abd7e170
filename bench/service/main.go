// Service serves the benchmark's tables from PostgreSQL, with remote.Handler.
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/riffle-graphql/riffle/sources/postgres"
	"github.com/riffle-graphql/riffle/sources/remote"
)

func main() {
	source, err := postgres.Open(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	handler := remote.Handler(source,
		remote.Table{Name: "customers", Columns: strings.Fields("id name country")},
		remote.Table{Name: "orders", Columns: strings.Fields("id customer_id status total_cents currency created_at shipped_at")},
		remote.Table{Name: "refunds", Columns: strings.Fields("id customer_id order_id amount_cents reason created_at")},
		remote.Table{Name: "disputes", Columns: strings.Fields("id customer_id order_id amount_cents state created_at")},
	)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), handler))
}
