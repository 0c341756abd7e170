// Package rawsql lets Riffle's own packages run SQL on a database source, with no public method for that.
package rawsql

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
)

// Engine is a kind of database.
type Engine string

// The engines.
const (
	PostgreSQL Engine = "postgres"
	MySQL      Engine = "mysql"
	SQLite     Engine = "sqlite"
)

// Query runs one SELECT, and returns its rows.
type Query func(ctx context.Context, sql string, args ...connection.Value) ([][]connection.Value, error)

// Database runs statements on a source's pool.
type Database struct {
	Engine Engine
	Query  Query
	// QueryUncommitted also sees the rows of transactions that are still open. Only MySQL has it.
	QueryUncommitted Query
	// NameInSQL returns a table's name as a statement spells it.
	NameInSQL func(ctx context.Context, table string) (string, error)
}

// Handle is embedded in a source, so that [Of] finds its database.
type Handle struct{ db *Database }

// HandleOf returns a handle on a database.
func HandleOf(db *Database) Handle { return Handle{db} }

func (h Handle) database() *Database { return h.db }

// Of returns the database of a source, or nil if it is not one of Riffle's SQL sources.
func Of(source connection.Source) *Database {
	if holder, ok := source.(interface{ database() *Database }); ok {
		return holder.database()
	}
	return nil
}
