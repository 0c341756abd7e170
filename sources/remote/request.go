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
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// exposure holds the columns that a Handler serves, by table. No other name reaches its source.
type exposure map[string][]string

// parseRequest checks what a request says of itself. offered holds the features that the Handler has.
func parseRequest(body []byte, offered features) (request, error) {
	var r request
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil {
		return r, fmt.Errorf("the body is not a request of version %d: %w", version, err)
	}
	_, err := decoder.Token()
	switch {
	case !errors.Is(err, io.EOF):
		return r, errors.New("the body goes on after the request")
	case r.Version != version:
		return r, fmt.Errorf("this service speaks version %d, not %d", version, r.Version)
	case !offered.hasAll(r.Features):
		return r, fmt.Errorf("the request uses a feature that this service does not have; it has %q", offered)
	case len(r.Reads) == 0 || len(r.Reads) > handlerMaxReads:
		return r, fmt.Errorf("a request has from 1 to %d reads", handlerMaxReads)
	}
	return r, nil
}

func (e exposure) decodeReads(r request) ([]connection.Read, error) {
	reads := make([]connection.Read, len(r.Reads))
	shared := map[string]*connection.Query{}
	rows := 0
	for i, wire := range r.Reads {
		if wire.Limit < 1 || wire.Limit > handlerMaxRows-rows {
			return nil, fmt.Errorf("each limit is at least 1, and together they are at most %d", handlerMaxRows)
		}
		rows += wire.Limit
		read, err := e.decodeRead(wire, r.Features)
		if err != nil {
			return nil, fmt.Errorf("read %d: %w", i+1, err)
		}
		// A source can answer all the reads that share a Query with one statement.
		shape := shapeOf(wire)
		if shared[shape] == nil {
			shared[shape] = read.Query
		}
		read.Query = shared[shape]
		reads[i] = read
	}
	return reads, nil
}

// shapeOf spells the part of a read that becomes its Query. The values of EQ are left out, since they go in
// Read.Equal: the pages of many parents differ only in those.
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

func (e exposure) decodeRead(wire wireRead, used features) (read connection.Read, err error) {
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
	decoder := &whereDecoder{columns: columns, features: used}
	for _, given := range wire.Where {
		p, err := decoder.decode(given, 1)
		if err != nil {
			return read, err
		}
		if c, ok := p.(connection.Condition); ok && c.Op == connection.Eq {
			q.Match = append(q.Match, c.Column)
			read.Equal = append(read.Equal, c.Values[0])
		} else {
			predicate.NarrowQuery(q, p)
		}
	}
	read.After, err = decodeBound(wire.After, q.Order)
	if err != nil {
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
