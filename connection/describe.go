package connection

import (
	"context"
	"errors"
)

// Describer is a [Source] that knows its tables and indexes, so that a schema can be checked against it
// or written from it. Its errors are for the schema's author, and name the cause.
type Describer interface {
	// Tables lists the tables and views, by name, without the engine's own and without partitions.
	Tables(ctx context.Context) ([]*Table, error)
	// Table describes one table or view, or returns [ErrNoTable].
	Table(ctx context.Context, name string) (*Table, error)
	// Column says what Fetch gives for a column, expression or path, or returns [ErrNoColumn].
	Column(ctx context.Context, table string, c Column) (ColumnInfo, error)
	// Explain says how far an index serves a query, and fails if its SQL is wrong. The columns of Match
	// and of Eq and In conditions go in front of the order; other conditions and all values are ignored.
	Explain(ctx context.Context, q *Query) (Plan, error)
}

// Pinger is a [Source] that can tell whether it is reachable.
type Pinger interface {
	// Ping returns an error that wraps [ErrMisconfigured] if trying again cannot help.
	Ping(ctx context.Context) error
}

// Errors that a [Describer] or a [Pinger] wraps.
var (
	ErrNoTable       = errors.New("no such table")
	ErrNoColumn      = errors.New("no such column")
	ErrMisconfigured = errors.New("the source refuses these settings") // credentials, or a missing database
)

// Table describes a table or a view. Callers must not change it.
type Table struct {
	// Name is as Query.Table takes it: with a schema in front only where that is needed.
	Name        string
	Comment     string
	View        bool
	Columns     []ColumnInfo
	PrimaryKey  []string
	Indexes     []Index // the primary key's too
	ForeignKeys []ForeignKey
}

// ColumnInfo describes the values of a column.
type ColumnInfo struct {
	Name    string
	Comment string
	// Type is the engine's name for the type.
	Type string
	// Kind is Text for a type that has no closer kind. Item is the kind of a List's items.
	// In a column of numbers, single values may be of any of the three numeric kinds.
	Kind, Item Kind
	// Dimensions is the number of lists that a List is declared to nest, as 2 for int[][]. It is 0 if that is not known.
	Dimensions int
	// Small is true of integers, or lists of them, that are declared to fit 32 signed bits.
	Small    bool
	Nullable bool
	// Enum holds the labels of an enumerated type, in their declared order.
	Enum []string
	// Unordered is true if the engine cannot sort or compare the type.
	Unordered bool
	// Collation is empty if the engine orders the column as [Compare] does. Otherwise it says how the
	// column is ordered, and what to change so that it can be merged.
	Collation string
}

// Index describes an index that can serve an order over the whole table: no hash, partial or invalid one.
type Index struct {
	Name string
	// Keys stop before the first part that cannot serve the order of a column or an expression.
	Keys []Key
	// Unique is true if no two rows agree in Keys, NULLs aside.
	Unique bool
}

// ForeignKey says that Columns refer to the columns To of Table.
type ForeignKey struct {
	Columns []string
	Table   string
	To      []string
}

// Plan says how far the best index serves a query.
type Plan struct {
	// Index is its name, or empty if no index helps.
	Index string
	// Front is true if the index starts with all of the columns in front of the order, or if there are none.
	Front bool
	// Keys counts the leading keys of the order that the index serves after those. It is len(Query.Order)
	// when the engine has nothing left to sort.
	Keys int
	// Create is the statement that makes an index for the whole query, where one is lacking and can help.
	Create string
	// Note says what else would help, where no index can.
	Note string
	// Unknown is true if the engine would not say which index it uses. Note then says what it would need.
	Unknown bool
	// Warning says why reads cost more than the index suggests, and ends with the remedy.
	Warning string
}

// Reviewer is a [Describer] that can foresee trouble with its tables. A check warns of each caveat,
// and an inferred schema has it as a comment.
type Reviewer interface {
	// Caveats returns those of the named tables, and those of all tables that are [Caveat.Omitted].
	Caveats(ctx context.Context, tables []string) ([]Caveat, error)
}

// Caveat is something about a table that the author of a schema should know.
type Caveat struct {
	// Table is named as in [Table].
	Table string
	// Message follows the table's name in a sentence, and ends with the remedy if there is one:
	// "has no data yet, so every read fails; run REFRESH MATERIALIZED VIEW".
	// Tables with the same message are reported together, so it should not repeat the name.
	Message string
	// Omitted is true if no type should be inferred for the table: it cannot be described, or is the engine's own.
	Omitted bool
	// Unindexed, if not nil, limits the caveat to the orders for which it holds: those in which the engine will not
	// seek by an index, because one of the keys is among these columns or is an expression.
	Unindexed []string
	// Unrestricted is true if the caveat is about who sees the rows, so that a type with @restrict has answered it.
	Unrestricted bool
}
