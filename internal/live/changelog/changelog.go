// Package changelog writes the triggers that log which rows change, and reads that log.
//
// The log is a stored format. An entry has a sequence number, a time, a table, the key of a row as a JSON
// object, and whether the row is new. An entry with no key stands for every row of its table.
//
// Entries become visible out of order, as their transactions commit. So a reader's [Position] is the highest
// number that it has seen, and the gaps below it that an open transaction may still fill. The engines differ
// in what the number is, and in how a gap is known to stay empty:
//
//	PostgreSQL   the transaction's ID   it is not running in the reader's snapshot
//	MySQL        AUTO_INCREMENT         a read of uncommitted rows finds none there
//	SQLite       the rowid              there is one writer, and so no gaps
//
// When a reader cannot be sure that it has seen all, it reports that every row may have changed.
package changelog

import (
	"context"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/rawsql"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// formatVersion is the version of the log's tables and entries.
const formatVersion = 1

// prefix starts the name of everything that the script makes.
const prefix = "riffle_log"

// IsOwnTable reports whether a table, named as a source lists it, is a part of the log.
func IsOwnTable(name string) bool {
	rest, ok := strings.CutPrefix(name, prefix)
	return ok && slices.Contains([]string{".changes", ".settings", "_changes", "_settings", "_sources"}, rest)
}

// Log is the change log of one source, which may not be installed.
type Log struct {
	// Exhaustive is for a reader that has nothing else to fall back on. Starting may then scan the whole log, and
	// fails if a change could be missed.
	Exhaustive bool

	db        *rawsql.Database
	describer connection.Describer
	dialect   dialect
	// keys holds the columns in the key of any type over a table, by the table's name in the schema.
	keys map[string][]connection.Column
}

// Of returns the log of a source, or nil if the source is not a database.
func Of(schema *model.Schema, name string, source connection.Source) *Log {
	db := rawsql.Of(source)
	describer, ok := source.(connection.Describer)
	if db == nil || !ok {
		return nil
	}
	l := &Log{db: db, describer: describer, dialect: dialects[db.Engine], keys: map[string][]connection.Column{}}
	for _, t := range schema.Types {
		for _, table := range t.Tables {
			if table.Source == name {
				l.addKey(table.Name, t.ColumnsAt(t.Key))
			}
		}
	}
	return l
}

func (l *Log) addKey(table string, key []connection.Column) {
	for _, column := range key {
		if !slices.Contains(l.keys[table], column) {
			l.keys[table] = append(l.keys[table], column)
		}
	}
}

// dialect is what differs between the engines.
type dialect interface {
	names() names
	// label returns what entries call a table, or else why it cannot have triggers.
	label(ctx context.Context, db *rawsql.Database, nameInSQL string) (label, refusal string, err error)
	// keyPart returns the arguments that put one column of the row OLD or NEW into a JSON object.
	keyPart(row string, c keyColumn) string
	// install returns the script that makes the log and the triggers of some tables.
	install(ctx context.Context, db *rawsql.Database, tables []*table, keepSeconds int64) (string, error)
	// uninstall returns the script that removes the log and all of its triggers.
	uninstall(ctx context.Context, db *rawsql.Database) (string, error)
	// installed reports whether there is a log that the source may read.
	installed(ctx context.Context, db *rawsql.Database) (bool, error)
	// triggers lists the tables that have any of the log's triggers.
	triggers(ctx context.Context, db *rawsql.Database) ([]triggered, error)
	// entries returns a SELECT of the first entries in some ranges, and its arguments.
	entries(ranges []Gap, limit int) (string, []connection.Value)
	// checkHead fails if the log cannot be trusted on this server.
	checkHead(h head) error
	// firstGaps returns where entries may still appear below the newest, for a reader that is just starting.
	firstGaps(h head) []Gap
	// checkFirstGaps fails if a transaction is open that firstGaps would not find.
	checkFirstGaps(ctx context.Context, db *rawsql.Database, h head) error
	// stillOpen returns the parts of gaps that a transaction may still fill. The gaps have just been read.
	stillOpen(ctx context.Context, db *rawsql.Database, h head, gaps []Gap) ([]Gap, error)
}

// names holds pieces of an engine's SQL.
type names struct {
	changes, settings string
	// firstParameter is the placeholder of a statement's first argument.
	firstParameter string
	// now is the time in microseconds since 1970.
	now string
	// server is text about the server's state, which the dialect reads from [head].
	server string
	// prune deletes the entries that are past their time.
	prune string
}

var dialects = map[rawsql.Engine]dialect{rawsql.PostgreSQL: postgres{}, rawsql.MySQL: mysql{}, rawsql.SQLite: sqlite{}}
