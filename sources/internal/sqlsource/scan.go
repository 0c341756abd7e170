package sqlsource

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// Query runs a statement through database/sql. If bytesAreText, the driver gives text as bytes, and
// only the statement can tell the two apart.
func Query(ctx context.Context, on Querier, st Statement, bytesAreText bool) error {
	rows, err := on.QueryContext(ctx, st.SQL, args(st.Args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	_, err = scan(rows, st, bytesAreText)
	return err
}

// ErrUnanswered says that a server gave fewer results than it was sent statements.
var ErrUnanswered = errors.New("the server left statements unanswered")

// QueryMany is [Query] for several statements, whose SQL and values have been joined. It returns how many were
// answered in full, and whether the next had been given any rows when it failed.
func QueryMany(ctx context.Context, on Querier, text string, values []connection.Value, statements []Statement, bytesAreText bool,
) (done int, begun bool, err error) {
	rows, err := on.QueryContext(ctx, text, args(values)...)
	if err != nil {
		return 0, false, err
	}
	defer rows.Close()
	for i, st := range statements {
		if i > 0 && !rows.NextResultSet() {
			return i, false, cmp.Or(rows.Err(), ErrUnanswered)
		}
		if begun, err := scan(rows, st, bytesAreText); err != nil {
			return i, begun, err
		}
	}
	return len(statements), false, nil
}

// scan gives a statement the rows of one result, and reports whether there were any.
func scan(rows *sql.Rows, st Statement, bytesAreText bool) (begun bool, err error) {
	names, err := rows.Columns()
	if err != nil {
		return false, err
	}
	var texts Texts
	row, cells, targets := make([]connection.Value, len(names)), make([]cell, len(names)), make([]any, len(names))
	for i := range cells {
		cells[i].into, targets[i] = &row[i], &cells[i]
		if bytesAreText && (i >= len(st.Binary) || !st.Binary[i]) {
			cells[i].texts = &texts
		}
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return begun, err
		}
		begun = true
		if err := st.Row(row); err != nil {
			return begun, err
		}
	}
	return begun, rows.Err()
}

type cell struct {
	into  *connection.Value
	texts *Texts // nil if bytes are bytes
}

func (c *cell) Scan(src any) (err error) {
	switch v := src.(type) {
	case nil:
		*c.into = connection.Value{}
	case int64:
		*c.into = connection.IntValue(v)
	case float64:
		*c.into = connection.FloatValue(v)
	case string:
		*c.into = connection.TextValue(v)
	case []byte:
		if c.texts == nil {
			*c.into = connection.BytesValue(v)
		} else {
			*c.into = connection.TextValue(c.texts.Copy(v))
		}
	default:
		err = fmt.Errorf("the driver gave a %T", src)
	}
	return err
}

func args(values []connection.Value) []any {
	all := make([]any, len(values))
	for i, v := range values {
		all[i] = arg(v)
	}
	return all
}

func arg(v connection.Value) any {
	switch v.Kind() {
	case connection.Null:
		return nil
	case connection.Int, connection.Bool:
		return v.Int()
	case connection.Float:
		return v.Float()
	case connection.Bytes:
		return v.Bytes()
	case connection.List:
		return JSON(v)
	default:
		return v.String()
	}
}

// Texts copies bytes into strings that share blocks of memory.
type Texts struct{ block strings.Builder }

// Copy returns b as a string.
func (t *Texts) Copy(b []byte) string {
	if t.block.Cap()-t.block.Len() < len(b) {
		size := max(len(b), min(2*t.block.Cap(), 32<<10), 1<<10)
		t.block = strings.Builder{}
		t.block.Grow(size)
	}
	start := t.block.Len()
	t.block.Write(b)
	return t.block.String()[start:]
}
