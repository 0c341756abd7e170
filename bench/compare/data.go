package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

const dataset = "bench/dataset.sql"

// loadPostgres makes a server of the dataset the one in use, unless the URL of one is given.
func (b *bench) loadPostgres(scale int, url string) {
	b.scale, b.postgres = scale, url
	if url == "" {
		b.postgres = b.startPostgres(dataset, float64(scale))
	}
}

// startPostgres returns the URL of a server on which a script has run.
func (b *bench) startPostgres(script string, scale float64) string {
	return b.database("postgres", fmt.Sprint(b.digest(".", script), "-", scale), func(db *testdb.DB) {
		for _, setting := range []string{"shared_buffers = '1GB'", "jit = off", "random_page_cost = 1.1"} {
			db.Exec(b, "ALTER SYSTEM SET "+setting)
		}
		b.run(".", "psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-v", fmt.Sprint("scale=", scale), "-f", script, db.URL)
	}).URL
}

// database starts a database of the cache. If there is none of that version, it has one loaded first.
func (b *bench) database(engine, version string, load func(*testdb.DB)) *testdb.DB {
	folder := b.cached(engine, version, func(folder string) {
		b.within(func() { load(testdb.Kept(b, engine, filepath.Join(folder, "data"))) })
	})
	return testdb.Kept(b, engine, filepath.Join(folder, "data"))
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
	db := b.database(engine, b.digest(".", dataset), b.copyRows)
	b.widenBuffers(db)
	return db.URL
}

func (b *bench) widenBuffers(db *testdb.DB) {
	if db.Engine == "mysql" {
		db.Exec(b, "SET GLOBAL innodb_buffer_pool_size = 1073741824")
	}
}

func (b *bench) copyRows(db *testdb.DB) {
	from, key, analyze := b.connect(), "INTEGER", "ANALYZE "
	if db.Engine == "mysql" {
		key, analyze = "BIGINT", "ANALYZE TABLE "
	}
	b.widenBuffers(db)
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
