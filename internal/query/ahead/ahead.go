// Package ahead lets a source read the lower levels of a selection in the same round trip as the top one.
//
// Take this query:
//
//	{ orders(first: 20) { nodes { customer { name } } } }
//
// Before it loads the orders, package execute works out the read that it will make for each customer, and puts a
// [Level] in the context. The source sends a second statement, which finds the page's keys again and joins the
// customers to them. When the customers are loaded, package guard answers from those rows.
//
// The second statement may see other orders than the first did. So rows are kept under the parent that the database
// read them for, and answer only a read that is the same in every way. Any other read goes to the source. A level is
// therefore only a guess, and a wrong one costs time but never changes an answer.
package ahead

import (
	"context"
	"reflect"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// Level is one step of a selection, all of whose tables are in one source. Only one load uses it at a time.
type Level struct {
	Source string
	// Reads are those that each parent will need. The top level has none, since its reads are the call's.
	Reads []Read
	// From says where the rows of the level above hold this level's parents.
	From []From
	// Below has an entry for each child step, which is nil if the step cannot be read ahead.
	Below []*Level

	// Limit is that of the reads which give the level's rows, and Shown how many of those rows are parents:
	// a page of 20 reads 21.
	Limit, Shown int
	// SortKeys counts the leading keys by which several tables are merged.
	SortKeys int

	// Count is the number of rows that have been read ahead for it.
	Count int

	// called is true once its load has made a call.
	called bool
}

// Read is a read for any parent, so that its Equal means nothing, and then its answers.
type Read struct {
	connection.Read
	// Rows is nil until the source has read ahead. It then has an entry for each parent that was covered, by [Key].
	Rows map[connection.Value]connection.Rows
}

// From is the places, in a row of a table, of the values that become [connection.Read.Equal].
type From struct {
	Table string
	Cells []int
}

// Key returns a parent's values as one.
func Key(equal []connection.Value) connection.Value {
	if len(equal) == 1 {
		return equal[0]
	}
	return connection.ListValue(equal...)
}

// Child returns the level of a child step, or nil. l may be nil.
func (l *Level) Child(i int) *Level {
	if l == nil || i >= len(l.Below) {
		return nil
	}
	return l.Below[i]
}

// WasRead reports whether the level's rows came with a level above it.
func (l *Level) WasRead() bool { return len(l.Reads) > 0 && l.Reads[0].Rows != nil }

// Take returns the rows that answer a read, and forgets them.
func (l *Level) Take(read *connection.Read) (connection.Rows, bool) {
	for i := range l.Reads {
		if r := &l.Reads[i]; r.isLike(read) {
			key := Key(read.Equal)
			rows, covered := r.Rows[key]
			delete(r.Rows, key)
			return rows, covered
		}
	}
	return connection.Rows{}, false
}

// isLike reports whether another read differs only in its parent.
func (r *Read) isLike(other *connection.Read) bool {
	same := func(a, b connection.Bound) bool {
		return a.Inclusive == b.Inclusive && slices.Equal(a.Values, b.Values)
	}
	if r.Limit != other.Limit || r.CountOnly != other.CountOnly || r.Estimate != other.Estimate ||
		!same(r.After, other.After) || !same(r.Before, other.Before) {
		return false
	}
	// A query with filters or restrictions is built anew for each load.
	if r.Query != other.Query && r.Query.Table == other.Query.Table && reflect.DeepEqual(r.Query, other.Query) {
		r.Query = other.Query // so that the next parent's read is quick to compare
	}
	return r.Query == other.Query
}

// FirstBelow returns a table that is to be read below the level, or nothing. l may be nil.
func (l *Level) FirstBelow() string {
	if l == nil {
		return ""
	}
	for _, below := range l.Below {
		if below != nil {
			return below.Reads[0].Query.Table
		}
	}
	return ""
}

// RowsBelow counts the rows that have been read for the levels below. l may be nil.
func (l *Level) RowsBelow() (total int) {
	if l == nil {
		return 0
	}
	for _, below := range l.Below {
		if below != nil && below.WasRead() {
			total += below.Count + below.RowsBelow()
		}
	}
	return total
}

type (
	loadKey  struct{}
	offerKey struct{}
)

// Loading returns the context in which a level is loaded.
func Loading(ctx context.Context, l *Level) context.Context {
	return context.WithValue(ctx, loadKey{}, l)
}

// Loaded returns the level that a context loads from a source, or nil.
func Loaded(ctx context.Context, source string) *Level {
	if l, ok := ctx.Value(loadKey{}).(*Level); ok && l.Source == source {
		return l
	}
	return nil
}

// Offer returns the context for a call that loads the level. Only the first call asks the source to read ahead,
// since any other is for facets, an estimate, or the rest of a page.
func (l *Level) Offer(ctx context.Context) context.Context {
	first := !l.called
	l.called = true
	if !first || l.FirstBelow() == "" {
		return ctx
	}
	return context.WithValue(ctx, offerKey{}, l)
}

// Offered returns the level below which a call may read, or nil.
func Offered(ctx context.Context) *Level {
	l, _ := ctx.Value(offerKey{}).(*Level)
	return l
}

// Reader is embedded in a source that reads ahead. It adds no exported method to that source.
type Reader struct{ source connection.Source }

// ReaderOf returns the Reader to embed in a source.
func ReaderOf(source connection.Source) Reader { return Reader{source} }

func (r Reader) reader() connection.Source { return r.source }

// Reads reports whether a source reads ahead. An application's wrapper does not, even if it embeds one that does:
// its own Fetch must see every read.
func Reads(source connection.Source) bool {
	embeds, ok := source.(interface{ reader() connection.Source })
	return ok && embeds.reader() == source
}
