package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// question is a read as a service gets it, with what is needed to check and decode the answer.
type question struct {
	read connection.Read
	body json.RawMessage // nil if no row can match
	// uses holds the features that body needs.
	uses features
	// asked are the columns of the service's rows, and cells those of Riffle's.
	asked, cells []connection.Column
	// checks are the conditions that each row of the answer is held to. They take the values of the columns tested.
	checks     []check
	tested     []connection.Column
	timeDigits int
}

// check is one entry of a read's where.
type check struct {
	name   string // for messages
	passes func(tested []connection.Value) bool
}

func newQuestion(read connection.Read, timeDigits int) (*question, error) {
	query := read.Query
	if len(query.SQL) > 0 || query.Through != nil {
		return nil, errors.New("a service takes neither SQL nor link tables")
	}
	q := &question{read: read, timeDigits: timeDigits}
	wire := wireRead{Table: query.Table, Order: []wireKey{}, Where: []wireCondition{}, Limit: read.Limit, CountOnly: read.CountOnly}
	for _, key := range query.Order {
		q.cells = append(q.cells, q.ask(key.Column))
		wire.Order = append(wire.Order, wireKey{key.Column.String(), key.Descending, key.NullsFirst})
	}
	where, err := predicate.Rewrite(predicateOf(read), q.askCondition)
	if err != nil {
		return nil, err
	}
	if !read.CountOnly || len(q.asked) == 0 {
		q.askColumns(query.Columns)
	}
	for _, c := range q.asked {
		if c.SQL != "" || c.Derived != nil || c.Kind == connection.Null {
			return nil, fmt.Errorf("column %s of a service needs a name and a type, and no SQL", c)
		}
		wire.Columns = append(wire.Columns, describeColumn(c))
	}
	if predicate.IsFalse(where) {
		return q, nil
	}
	for _, conjunct := range predicate.Conjuncts(where) {
		wire.Where = append(wire.Where, q.encodePredicate(conjunct))
		q.addCheck(conjunct, wire.Where[len(wire.Where)-1])
	}
	wire.After, err = roundBound(read.After, query.Order, 1, timeDigits)
	if err != nil {
		return nil, err
	}
	wire.Before, err = roundBound(read.Before, query.Order, -1, timeDigits)
	if err != nil {
		return nil, err
	}
	q.body = marshal(wire)
	if len(q.body) > maxReadsBytes {
		refusal := connection.Errorf(connection.BadUserInput, "the filter is over the %d bytes that a service takes; send fewer values", maxRequestBytes)
		refusal.Cause = errTooLarge
		return nil, refusal
	}
	return q, nil
}

// predicateOf returns all that the rows of a read must pass. The protocol has no Match, so that becomes conditions.
func predicateOf(read connection.Read) connection.Predicate {
	var all connection.And
	for i, c := range read.Query.Match {
		all = append(all, predicate.Test(c, connection.Eq, read.Equal[i]))
	}
	return append(all, predicate.OfQuery(read.Query))
}

// askCondition asks for the column that a leaf tests, and returns the leaf with values of that column's type.
func (q *question) askCondition(leaf connection.Predicate) (connection.Predicate, error) {
	c, ok := leaf.(connection.Condition)
	if !ok {
		return nil, errors.New("a service takes neither SQL nor tests of related rows")
	}
	c.Column = q.ask(c.Column)
	c, possible := roundCondition(c, q.timeDigits)
	if !possible {
		return predicate.False, nil
	}
	return c, nil
}

// encodePredicate spells a tree whose leaves come from askCondition, and notes the features that it uses.
func (q *question) encodePredicate(p connection.Predicate) wireCondition {
	var wire wireCondition
	var operands []connection.Predicate
	switch p := p.(type) {
	case connection.Condition:
		if p.Op == connection.Substring {
			q.uses = append(q.uses, connection.CanSubstring)
		}
		return wireCondition{Column: p.Column.String(), Op: p.Op, Values: encodeValues(p.Values, q.timeDigits)}
	case connection.And:
		wire.Op, operands = opAnd, p
	case connection.Or:
		wire.Op, operands = opOr, p
	case connection.Not:
		wire.Op, operands = opNot, []connection.Predicate{p.Operand}
	}
	q.uses = append(q.uses, connection.CanFilter)
	for _, operand := range operands {
		wire.Operands = append(wire.Operands, q.encodePredicate(operand))
	}
	return wire
}

// addCheck holds the answer's rows to a condition, unless it has a SUBSTRING. For letters beyond ASCII that op
// follows the service's collation, so Riffle cannot tell a wrong row from a right one.
func (q *question) addCheck(p connection.Predicate, wire wireCondition) {
	if !predicate.Every(p, func(c connection.Condition) bool { return c.Op != connection.Substring }) {
		return
	}
	name := string(wire.Op)
	if wire.Column != "" {
		name += fmt.Sprintf(" on column %q", wire.Column)
	}
	passes := predicate.Compile(p, func(c connection.Column) int {
		if !slices.Contains(q.tested, c) {
			q.tested = append(q.tested, c)
		}
		return slices.Index(q.tested, c)
	})
	q.checks = append(q.checks, check{name, passes})
}

// ask adds a column unless one of that name is asked for already, and returns the one that is.
func (q *question) ask(c connection.Column) connection.Column {
	if i := q.find(c); i >= 0 {
		return q.asked[i]
	}
	c = withItem(c)
	q.asked = append(q.asked, c)
	return c
}

func (q *question) find(c connection.Column) int {
	return slices.IndexFunc(q.asked, func(a connection.Column) bool { return a.Name == c.Name && a.SQL == c.SQL && a.Path == c.Path })
}

// askColumns asks for the columns that a row shows. For a path such as payload.reason it asks for all of
// payload, so that a service needs to know about paths only to sort or filter by one.
func (q *question) askColumns(columns []connection.Column) {
	for _, c := range columns {
		q.cells = append(q.cells, withItem(c))
		if c.Path != "" && q.find(c) < 0 {
			c = connection.Column{Name: c.Name, SQL: c.SQL, Kind: connection.JSON}
		}
		q.ask(c)
	}
}

// withItem gives a list's items the type JSON if theirs is unknown, or is a list, which the protocol has no name for.
func withItem(c connection.Column) connection.Column {
	if c.Kind == connection.List && (c.Item == connection.Null || c.Item == connection.List) {
		c.Item = connection.JSON
	}
	return c
}

func describeColumn(c connection.Column) wireColumn {
	column := wireColumn{Name: c.String(), Type: c.Kind.String()}
	if c.Kind == connection.List {
		column.Items = c.Item.String()
	}
	return column
}
