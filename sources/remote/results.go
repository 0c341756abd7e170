package remote

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/jsonvalue"
)

// appendReply appends a Handler's reply to some reads.
func appendReply(b []byte, used features, reads []connection.Read, answers []connection.Rows) ([]byte, error) {
	if len(answers) != len(reads) {
		return nil, fmt.Errorf("the source answered %d of %d reads", len(answers), len(reads))
	}
	b = append(b, '{')
	if len(used) > 0 {
		b = fmt.Appendf(b, `"features":%s,`, marshal(used))
	}
	b = append(b, `"results":[`...)
	var rows rowWriter
	for i, read := range reads {
		if i > 0 {
			b = append(b, ',')
		}
		if read.CountOnly {
			b = append(b, `{"count":`...)
			b = strconv.AppendInt(b, int64(answers[i].Len), 10)
			b = append(b, '}')
			continue
		}
		if rows.query != read.Query {
			rows = newRowWriter(read.Query)
		}
		var err error
		b, err = rows.appendResult(b, answers[i])
		if err != nil {
			return nil, err
		}
	}
	return append(b, "]}"...), nil
}

// rowWriter writes the rows of one query.
type rowWriter struct {
	query   *connection.Query
	columns []connection.Column
	// keys holds each column's name as JSON, with its colon.
	keys [][]byte
}

func newRowWriter(q *connection.Query) rowWriter {
	w := rowWriter{query: q, columns: columnsOf(q), keys: make([][]byte, q.Width())}
	for i, c := range w.columns {
		w.keys[i] = append(jsonvalue.AppendString(make([]byte, 0, 32), c.String()), ':')
	}
	return w
}

func (w *rowWriter) appendResult(b []byte, rows connection.Rows) ([]byte, error) {
	width, order := len(w.columns), w.query.Order
	switch {
	case len(rows.Cells) != rows.Len*width:
		return nil, fmt.Errorf("the source gave %d values for %d rows of %d", len(rows.Cells), rows.Len, width)
	case rows.Opaque > 0:
		return nil, badReply("column %q is not sorted byte by byte; give it a binary collation", order[max(len(order)-rows.Opaque, 0)].Column)
	}
	b = append(b, `{"rows":[`...)
	for i := range rows.Len {
		if i > 0 {
			b = append(b, ',')
		}
		var err error
		b, err = w.appendRow(b, rows.Cells[i*width:][:width])
		if err != nil {
			return nil, err
		}
	}
	return append(b, "]}"...), nil
}

func (w *rowWriter) appendRow(b []byte, row []connection.Value) ([]byte, error) {
	b = append(b, '{')
	for i, stored := range row {
		c := &w.columns[i]
		v, ok := exactly(stored, c.Kind, c.Item)
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, w.keys[i]...)
		if kind := v.Kind(); kind == connection.JSON || kind == connection.List {
			// The source's own JSON is checked, so that it cannot break out of its place.
			compact, err := json.Marshal(encodeValue(v, maxTimeDigits))
			b, ok = append(b, compact...), ok && err == nil
		} else {
			b = appendValue(b, v, maxTimeDigits)
		}
		if !ok {
			return nil, badReply("column %q holds a value that is not of type %s", c, c.Kind)
		}
	}
	return append(b, '}'), nil
}

func columnsOf(q *connection.Query) []connection.Column {
	columns := make([]connection.Column, 0, q.Width())
	for _, key := range q.Order {
		columns = append(columns, key.Column)
	}
	return append(columns, q.Columns...)
}

// exactly converts a stored value to the kind that the caller asked for, if that loses nothing.
func exactly(v connection.Value, kind, item connection.Kind) (connection.Value, bool) {
	if v.Kind() == kind && kind != connection.List {
		return v, true
	}
	if v.Kind() != connection.List || kind != connection.List {
		rounded, offset, ok := round(v, kind, maxTimeDigits)
		return rounded, ok && offset == 0
	}
	items := v.Items()
	for i := range items {
		var ok bool
		items[i], ok = exactly(items[i], item, connection.Null)
		if !ok {
			return v, false
		}
	}
	return connection.ListValue(items...), true
}
