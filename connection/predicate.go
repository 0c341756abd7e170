package connection

// Predicate is a test of a row, as a tree. Its leaves are [Condition] and [Clause], and its branches are [And],
// [Or], [Not] and [Exists]. A nil Predicate passes every row.
//
// A row passes or it does not: there is no "unknown", as there is in SQL. So a row whose score is NULL fails
// score > 5, and passes Not{score > 5}.
type Predicate interface {
	// needs appends the capabilities that a source must have for the predicate.
	needs([]Capability) []Capability
}

// And passes the rows that pass all of its operands. With none, it passes every row.
type And []Predicate

// Or passes the rows that pass any of its operands. With none, it passes no row.
type Or []Predicate

// Not passes the rows that fail its operand.
type Not struct{ Operand Predicate }

// Exists passes the rows that have a related row, in a table of the same source, which passes Where.
type Exists struct {
	Table string
	// A row's columns From equal the related row's columns To. A NULL equals nothing.
	From, To []Column
	// Where tests the related row. Its columns are those of Table.
	Where Predicate
}

// needsOfFilter returns the capabilities that a source must have to be sent a predicate as a [Query.Filter].
// The same one may come more than once.
func needsOfFilter(p Predicate) []Capability {
	if p == nil {
		return nil
	}
	return p.needs([]Capability{CanFilter})
}

func needsOf(found []Capability, operands ...Predicate) []Capability {
	for _, p := range operands {
		if p != nil {
			found = p.needs(found)
		}
	}
	return found
}

func (a And) needs(found []Capability) []Capability  { return needsOf(found, a...) }
func (o Or) needs(found []Capability) []Capability   { return needsOf(found, o...) }
func (n Not) needs(found []Capability) []Capability  { return needsOf(found, n.Operand) }
func (Clause) needs(found []Capability) []Capability { return append(found, CanSQL) }

func (e Exists) needs(found []Capability) []Capability {
	found = append(found, CanExists)
	found = needsOfColumns(found, e.From)
	found = needsOfColumns(found, e.To)
	return needsOf(found, e.Where)
}

func (c Condition) needs(found []Capability) []Capability {
	if c.Op == Substring {
		found = append(found, CanSubstring)
	}
	return c.Column.needs(found)
}
