package sqlsource

import (
	"database/sql"
	"fmt"

	"github.com/riffle-graphql/riffle/connection"
)

// Scan passes the rows of a statement that database/sql ran to its Row, and closes them.
// If bytesAreText, the driver gives text as bytes, and only the statement can tell the two apart.
func Scan(rows *sql.Rows, st *Statement, bytesAreText bool) error {
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return err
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
			return err
		}
		if err := st.Row(row); err != nil {
			return err
		}
	}
	return rows.Err()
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

// Args gives stored values to a driver of database/sql.
func Args(values []connection.Value) []any {
	args := make([]any, len(values))
	for i, v := range values {
		args[i] = arg(v)
	}
	return args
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
