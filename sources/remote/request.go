package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// exposure holds the columns that a Handler serves, by table. No other name reaches its source.
type exposure map[string][]string

func (e exposure) decodeRequest(body []byte) ([]connection.Read, error) {
	var r request
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil {
		return nil, fmt.Errorf("the body is not a request of version %d: %w", version, err)
	}
	switch _, err := decoder.Token(); {
	case !errors.Is(err, io.EOF):
		return nil, errors.New("the body goes on after the request")
	case r.Version != version:
		return nil, fmt.Errorf("this service speaks version %d, not %d", version, r.Version)
	case len(r.Reads) == 0 || len(r.Reads) > handlerMaxReads:
		return nil, fmt.Errorf("a request has from 1 to %d reads", handlerMaxReads)
	}
	reads, rows, shared := make([]connection.Read, len(r.Reads)), 0, map[string]*connection.Query{}
	for i, wire := range r.Reads {
		if wire.Limit < 1 || wire.Limit > handlerMaxRows-rows {
			return nil, fmt.Errorf("each limit is at least 1, and together they are at most %d", handlerMaxRows)
		}
		rows += wire.Limit
		read, err := e.decodeRead(wire)
		if err != nil {
			return nil, fmt.Errorf("read %d: %w", i+1, err)
		}
		// Reads that share a Query can cost the source one statement.
		shape := shapeOf(wire)
		if shared[shape] == nil {
			shared[shape] = read.Query
		}
		read.Query = shared[shape]
		reads[i] = read
	}
	return reads, nil
}

// shapeOf spells the part of a read that becomes its Query.
func shapeOf(wire wireRead) string {
	shape := wireRead{Table: wire.Table, Columns: wire.Columns, Order: wire.Order}
	for _, c := range wire.Where {
		if c.Op == connection.Eq {
			c.Values = nil
		}
		shape.Where = append(shape.Where, c)
	}
	return string(marshal(shape))
}

func (e exposure) decodeRead(wire wireRead) (read connection.Read, err error) {
	switch {
	case len(wire.Order) > handlerMaxKeys || len(wire.Where) > handlerMaxConditions:
		return read, fmt.Errorf("a read has at most %d keys and %d conditions", handlerMaxKeys, handlerMaxConditions)
	case len(wire.Order) == 0 && wire.Limit > 1:
		return read, errors.New("a limit above 1 needs an order")
	}
	columns, err := e.decodeColumns(wire)
	if err != nil {
		return read, err
	}
	q := &connection.Query{Table: wire.Table}
	read = connection.Read{Query: q, Limit: wire.Limit, CountOnly: wire.CountOnly}
	for _, key := range wire.Order {
		c, listed := columns[key.Column]
		if !listed || c.Kind == connection.List || c.Kind == connection.JSON {
			return read, fmt.Errorf("the key %.60q must be among the columns, and neither a list nor JSON", key.Column)
		}
		q.Order = append(q.Order, connection.Key{Column: c, Direction: connection.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst}})
	}
	for _, c := range wire.Columns {
		if !slices.ContainsFunc(wire.Order, func(key wireKey) bool { return key.Column == c.Name }) {
			q.Columns = append(q.Columns, columns[c.Name])
		}
	}
	for _, given := range wire.Where {
		switch c, err := decodeCondition(given, columns[given.Column]); {
		case err != nil:
			return read, fmt.Errorf("the condition on %.60q %w", given.Column, err)
		case c.Op == connection.Eq:
			q.Match, read.Equal = append(q.Match, c.Column), append(read.Equal, c.Values[0])
		default:
			q.Where = append(q.Where, c)
		}
	}
	if read.After, err = decodeBound(wire.After, q.Order); err != nil {
		return read, err
	}
	read.Before, err = decodeBound(wire.Before, q.Order)
	return read, err
}

func (e exposure) decodeColumns(wire wireRead) (map[string]connection.Column, error) {
	exposed, ok := e[wire.Table]
	if !ok {
		return nil, fmt.Errorf("the table %.60q is not served", wire.Table)
	}
	columns := map[string]connection.Column{}
	for _, given := range wire.Columns {
		c := connection.Column{Kind: kindNamed(given.Type), Item: kindNamed(given.Items)}
		c.Name, c.Path, _ = strings.Cut(given.Name, ".")
		switch {
		case !slices.Contains(exposed, given.Name):
			return nil, fmt.Errorf("the column %.60q of table %q is not served", given.Name, wire.Table)
		case c.Kind == connection.Null || c.Item == connection.List || (c.Kind == connection.List) != (c.Item != connection.Null):
			return nil, fmt.Errorf("the column %q has no valid type", given.Name)
		}
		columns[given.Name] = c
	}
	if len(columns) == 0 || len(columns) < len(wire.Columns) {
		return nil, errors.New("a read names one or more columns, each once")
	}
	return columns, nil
}

func decodeCondition(wire wireCondition, column connection.Column) (connection.Condition, error) {
	c := connection.Condition{Column: column, Op: wire.Op}
	var suits, many bool
	switch c.Op {
	case connection.Eq, connection.Ne, connection.In, connection.Gt, connection.Gte, connection.Lt, connection.Lte, connection.Prefix:
		suits, many = column.Kind != connection.List, c.Op == connection.In
	case connection.Contains:
		suits, many = column.Kind == connection.List, true
	case connection.IsNull:
		suits = true
	}
	switch {
	case column.Kind == connection.Null:
		return c, errors.New("needs that column among the columns")
	case !suits:
		return c, fmt.Errorf("cannot use the op %.20q", c.Op)
	case len(wire.Values) == 0 || len(wire.Values) > 1 && !many:
		return c, errors.New("needs one value, or for IN and CONTAINS one or more")
	}
	kind := operandKind(column, c.Op)
	for _, raw := range wire.Values {
		v, ok := decodeValue(raw, kind, connection.Null)
		if !ok || v.IsNull() {
			return c, fmt.Errorf("needs %s", spellings[kind])
		}
		c.Values = append(c.Values, v)
	}
	return c, nil
}

func decodeBound(wire *wireBound, order []connection.Key) (connection.Bound, error) {
	if wire == nil {
		return connection.Bound{}, nil
	}
	bound := connection.Bound{Inclusive: wire.Inclusive}
	if len(wire.Values) == 0 || len(wire.Values) > len(order) {
		return bound, errors.New("a bound has a value for one or more leading keys of the order")
	}
	for i, raw := range wire.Values {
		c := order[i].Column
		v, ok := decodeValue(raw, c.Kind, c.Item)
		if !ok {
			return bound, fmt.Errorf("a bound on %q needs %s", c, spellings[c.Kind])
		}
		bound.Values = append(bound.Values, v)
	}
	return bound, nil
}
