package sqlsource

import (
	"context"
	"fmt"

	"github.com/riffle-graphql/riffle/connection"
)

// Loose holds what a column needs where the engine does not hold rows to their declared types, as in SQLite.
//
// A DATETIME there may hold '2024-01-02 10:00:00' in one row and 1704189600000 in the next. The first rows
// only suggest a spelling. Before a read compares the column, the engine confirms that no row strays from
// that spelling, and then the read can use the column's index. If a row does stray, the read compares
// what each value means instead, which is right but scans.
type Loose struct {
	// NullableKey is true of a key that is described as NOT NULL, though the engine lets it hold NULL.
	NullableKey bool
	// Refers, for a foreign key, is the collation of the key that it refers to, if that is not its own.
	Refers string
	// EndsIndexes is true of the rowid, which every index ends in, ascending, and none may name.
	EndsIndexes bool

	// guesses are the spellings that the first rows allow, likeliest first.
	guesses []guess
	// mixed is the column as it is compared if no guess holds. It is nil if the column needs no guess.
	mixed *Column
	// spelling names the form of the stored values. Two columns can be joined as they are if theirs agree.
	spelling string
}

// guess is a column as it can be compared if no row meets the condition stray.
type guess struct {
	column *Column
	stray  string
}

// Inspector is an [Engine] whose columns are [Loose].
type Inspector interface {
	// AnyRow reports whether a row of the table meets a condition. The answer is never out of date.
	AnyRow(ctx context.Context, t *Table, condition string) (bool, error)
}

// explaining is the key of a context in which rows are not looked at. See [Source.Explain].
type explaining struct{}

func (s *Source) inspector(ctx context.Context) (Inspector, bool) {
	inspector, ok := s.engine.(Inspector)
	return inspector, ok && ctx.Value(explaining{}) == nil
}

// confirm returns a column in the form that compares rightly over the rows that its table has now.
func (s *Source) confirm(ctx context.Context, t *Table, c *Column) (*Column, error) {
	if c.mixed == nil {
		return c, nil
	}
	inspector, ok := s.inspector(ctx)
	if !ok {
		return c, nil
	}
	for _, g := range c.guesses {
		strays, err := inspector.AnyRow(ctx, t, g.stray)
		if err != nil {
			return nil, fmt.Errorf("checking the values of %s of %s: %w", label(c), t.Info.Name, err)
		}
		if !strays {
			return g.column, nil
		}
	}
	return c.mixed, nil
}

// sorted resolves a key of an order. A seek such as "k < 'b'" passes over NULLs, so a key that
// turns out to hold one is treated as nullable.
func (r *resolver) sorted(s scope, from connection.Column) *Column {
	c := r.find(s, from, true)
	if r.err != nil || !c.NullableKey {
		return c
	}
	inspector, ok := r.inspector(r.ctx)
	if !ok {
		return c
	}
	t := s.table
	if from.Derived != nil { // of derived columns, only a link's is still a key
		t = s.link.table
	}
	nullable := *c
	nullable.Info.Nullable, r.err = inspector.AnyRow(r.ctx, t, r.dialect.Quote(c.Info.Name)+" IS NULL")
	return &nullable
}

// matched resolves the columns of a relation. A foreign key is compared in the collation of the key that it
// refers to, as the engine does to enforce it: the child 'red' belongs to the NOCASE parent 'Red'.
func (r *resolver) matched(s scope, from []connection.Column) []*Column {
	columns := r.columns(s, from, true, nil)
	if r.err != nil {
		return nil
	}
	for i, c := range columns {
		if c.Refers == "" || c.Info.Kind != connection.Text {
			continue
		}
		collated := *c
		collated.SQL = Parenthesize(c.SQL + " COLLATE " + c.Refers)
		collated.Info.Collation = "it is compared in the collation " + c.Refers
		collated.Computed, collated.Compare, collated.Keyed = true, nil, false
		columns[i] = &collated
	}
	return columns
}

// spelledAlike makes two joined columns comparable, where one holds 'ABCD…' and the other 'abcd…'.
func spelledAlike(a, b *Column) (*Column, *Column) {
	if a.Info.Kind == b.Info.Kind && a.spelling != b.spelling && a.mixed != nil && b.mixed != nil {
		return a.mixed, b.mixed
	}
	return a, b
}

// Forget drops all that a source has learned of its tables.
func Forget(s *Source) {
	s.tables.mu.Lock()
	defer s.tables.mu.Unlock()
	clear(s.tables.m)
}
