package exportfile

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/export/batch"
)

// Format is a way to write rows.
type Format string

// The formats.
const (
	NDJSON Format = "ndjson"
	CSV    Format = "csv"
)

// heading returns what comes before the first row.
func (f Format) heading(p *batch.Plan) []byte {
	if f == CSV {
		return []byte(strings.Join(p.Fields, ",") + "\n")
	}
	return nil
}

func (f Format) appendRows(b []byte, p *batch.Plan, rows []connection.Edge) (_ []byte, err error) {
	for _, e := range rows {
		if f == CSV {
			b, err = appendRecord(b, p, e)
		} else {
			b, err = p.AppendJSON(b, e)
		}
		if err != nil {
			return nil, err
		}
		b = append(b, '\n')
	}
	return b, nil
}

func appendRecord(b []byte, p *batch.Plan, e connection.Edge) ([]byte, error) {
	start := len(b)
	for i := range p.Fields {
		v, err := p.Show(e, i)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			b = append(b, ',')
		}
		if !v.IsNull() {
			b = appendCell(b, v)
		}
	}
	if len(b) == start {
		b = append(b, `""`...) // readers skip an empty line
	}
	return b, nil
}

// appendCell quotes empty text, which encoding/csv would write as it does NULL. It also quotes around
// semicolons and tabs, where spreadsheets in some locales would start a new cell.
func appendCell(b []byte, v connection.Value) []byte {
	start := len(b)
	b = v.Append(b)
	cell := b[start:]
	if kind := v.Kind(); kind != connection.Text && kind != connection.JSON && len(cell) > 0 && cell[0] != '-' && cell[0] != '+' {
		return b
	}
	number := v.Kind().ComparesWith(connection.Int) && !bytes.HasSuffix(cell, []byte("Infinity"))
	formula := !number && isFormula(cell)
	if !formula && len(cell) > 0 && !bytes.ContainsAny(cell, "\",;\t\r\n") && utf8.Valid(cell) {
		return b
	}
	text := strings.ReplaceAll(strings.ToValidUTF8(string(cell), "\uFFFD"), `"`, `""`)
	b = append(b[:start], '"')
	if formula {
		b = append(b, '\'')
	}
	return append(append(b, text...), '"')
}

// isFormula reports whether a spreadsheet might run a cell. Some trim it first, or fold full-width signs.
func isFormula(cell []byte) bool {
	first, _ := utf8.DecodeRune(bytes.TrimLeftFunc(cell, unicode.IsSpace))
	return strings.ContainsRune("=+-@＝＋－＠", first) || len(cell) > 0 && (cell[0] == '\t' || cell[0] == '\r')
}
