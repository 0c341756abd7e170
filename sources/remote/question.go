package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// question is a read as a service gets it, with what is needed to check and decode the answer.
type question struct {
	read connection.Read
	body json.RawMessage // nil if no row can match
	// asked are the columns of the service's rows, and cells those of Riffle's.
	asked, cells []connection.Column
	where        []connection.Condition
	timeDigits   int
}

func newQuestion(read connection.Read, timeDigits int) (*question, error) {
	query := read.Query
	if query.Filter != nil {
		return nil, errors.New("a service takes only conditions that all apply")
	}
	if len(query.SQL) > 0 || query.Through != nil {
		return nil, errors.New("a service takes neither SQL nor link tables")
	}
	q := &question{read: read, timeDigits: timeDigits}
	wire := wireRead{Table: query.Table, Order: []wireKey{}, Where: []wireCondition{}, Limit: read.Limit, CountOnly: read.CountOnly}
	for _, key := range query.Order {
		q.cells = append(q.cells, q.ask(key.Column))
		wire.Order = append(wire.Order, wireKey{key.Column.String(), key.Descending, key.NullsFirst})
	}
	conditions := conditionsOf(read)
	for i := range conditions {
		conditions[i].Column = q.ask(conditions[i].Column)
	}
	if !read.CountOnly || len(q.asked) == 0 {
		q.askColumns(query.Columns)
	}
	for _, c := range q.asked {
		if c.SQL != "" || c.Kind == connection.Null {
			return nil, fmt.Errorf("column %s of a service needs a name and a type, and no SQL", c)
		}
		wire.Columns = append(wire.Columns, describeColumn(c))
	}
	for _, c := range conditions {
		c, possible := fitCondition(c, timeDigits)
		if !possible {
			return q, nil
		}
		q.where = append(q.where, c)
		wire.Where = append(wire.Where, wireCondition{c.Column.String(), c.Op, encodeValues(c.Values, timeDigits)})
	}
	var err error
	if wire.After, err = fitBound(read.After, query.Order, 1, timeDigits); err != nil {
		return nil, err
	}
	if wire.Before, err = fitBound(read.Before, query.Order, -1, timeDigits); err != nil {
		return nil, err
	}
	if q.body = marshal(wire); len(q.body) > maxReadsBytes {
		return nil, connection.Errorf(connection.BadUserInput, "the filter is over the %d bytes that a service takes; send fewer values", maxRequestBytes)
	}
	return q, nil
}

func conditionsOf(read connection.Read) []connection.Condition {
	var conditions []connection.Condition
	for i, c := range read.Query.Match {
		conditions = append(conditions, connection.Condition{Column: c, Op: connection.Eq, Values: read.Equal[i : i+1]})
	}
	return append(conditions, read.Query.Where...)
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

// askColumns asks for whole documents in place of paths, so that a service need not know of those.
func (q *question) askColumns(columns []connection.Column) {
	for _, c := range columns {
		q.cells = append(q.cells, withItem(c))
		if c.Path != "" && q.find(c) < 0 {
			c = connection.Column{Name: c.Name, SQL: c.SQL, Kind: connection.JSON}
		}
		q.ask(c)
	}
}

// withItem lets a list hold any JSON where the protocol has no closer type for its items.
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
