package main

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// loadPostgres makes a server of the dataset the one in use, unless the URL of one is given.
func (b *bench) loadPostgres(scale int, url string) {
	b.scale, b.postgres = scale, url
	if url == "" {
		b.postgres = b.startPostgres("bench/dataset.sql", float64(scale))
	}
}

// startPostgres returns the URL of a new server, on which a script has run.
func (b *bench) startPostgres(script string, scale float64) string {
	log.Print("loading PostgreSQL")
	db := testdb.PrivatePostgres(b)
	for _, setting := range []string{"shared_buffers = '1GB'", "jit = off", "random_page_cost = 1.1"} {
		db.Exec(b, "ALTER SYSTEM SET "+setting)
	}
	db.Stop(b)
	db.Start(b)
	b.run(".", "psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-v", fmt.Sprint("scale=", scale), "-f", script, db.URL)
	db.Exec(b, "CHECKPOINT")
	return db.URL
}

func (b *bench) connect() *pgx.Conn {
	conn, err := pgx.Connect(b.ctx, b.postgres)
	b.must(err)
	b.Cleanup(func() { _ = conn.Close(b.ctx) })
	return conn
}

var tables = map[string]string{
	"customers": "name TEXT NOT NULL, country TEXT NOT NULL",
	"orders":    "customer_id BIGINT NOT NULL, status TEXT NOT NULL, total_cents BIGINT NOT NULL, currency TEXT NOT NULL, created_at DATETIME(6) NOT NULL, shipped_at DATETIME(6)",
	"refunds":   "customer_id BIGINT NOT NULL, order_id BIGINT NOT NULL, amount_cents BIGINT NOT NULL, reason TEXT NOT NULL, created_at DATETIME(6) NOT NULL",
	"disputes":  "customer_id BIGINT NOT NULL, order_id BIGINT NOT NULL, amount_cents BIGINT NOT NULL, state TEXT NOT NULL, created_at DATETIME(6) NOT NULL",
}

// copyTo gives another engine PostgreSQL's rows and indexes, and returns its URL.
func (b *bench) copyTo(engine string) string {
	log.Print("loading ", engine)
	db, from, key, analyze := testdb.New(b, engine), b.connect(), "INTEGER", "ANALYZE "
	if engine == "mysql" {
		key, analyze = "BIGINT", "ANALYZE TABLE "
		db.Exec(b, "SET GLOBAL innodb_buffer_pool_size = 1073741824")
	}
	for table, columns := range tables {
		db.Exec(b, fmt.Sprintf("CREATE TABLE %s (id %s PRIMARY KEY, %s)", table, key, columns))
		rows, err := from.Query(b.ctx, "SELECT * FROM "+table+" ORDER BY id")
		b.must(err)
		literals, err := pgx.CollectRows(rows, literalRow)
		b.must(err)
		for chunk := range slices.Chunk(literals, 5000) {
			db.Exec(b, "INSERT INTO "+table+" VALUES "+strings.Join(chunk, ","))
		}
		if table != "customers" {
			db.Exec(b, fmt.Sprintf("CREATE INDEX %[1]s_created ON %[1]s (created_at, id); CREATE INDEX %[1]s_customer ON %[1]s (customer_id, created_at, id)", table))
		}
		if table == "orders" {
			db.Exec(b, "CREATE INDEX orders_shipped ON orders (shipped_at, id)")
		}
		db.Exec(b, analyze+table)
	}
	return db.URL
}

// literalRow relies on the dataset's text having no quotes.
func literalRow(row pgx.CollectableRow) (string, error) {
	values, err := row.Values()
	literals := make([]string, len(values))
	for i, v := range values {
		switch v := v.(type) {
		case nil:
			literals[i] = "NULL"
		case time.Time:
			literals[i] = v.UTC().Format("'2006-01-02 15:04:05.000000'")
		case string:
			literals[i] = "'" + v + "'"
		default:
			literals[i] = fmt.Sprint(v)
		}
	}
	return "(" + strings.Join(literals, ",") + ")", err
}
