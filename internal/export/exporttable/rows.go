package exporttable

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/pgtext"
	"github.com/riffle-graphql/riffle/internal/export/batch"
	"github.com/riffle-graphql/riffle/internal/export/readmodel"
)

// rowWriter gathers rows in the text format of COPY.
type rowWriter struct {
	plan   *batch.Plan
	layout *readmodel.Table
	labels []string // by part: its type, shard and origin
	cells  [][]int  // by part: where each column stands in its rows, or -1
	text   []byte
	rank   []byte
}

var escape = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func newRowWriter(p *batch.Plan, layout *readmodel.Table) *rowWriter {
	w := &rowWriter{plan: p, layout: layout}
	for _, table := range p.Field.Target.Parts() {
		part := p.Layout.Parts[len(w.cells)]
		cells := slices.Repeat([]int{-1}, len(layout.Columns))
		for i, c := range layout.Columns {
			for _, h := range c.Holds {
				if h.Type == part.Type {
					cells[i] = part.Cells[h.Slot]
				}
			}
		}
		w.cells = append(w.cells, cells)
		w.labels = append(w.labels, part.Type.Name+"\t"+part.Shard+"\t"+escape.Replace(readmodel.Origin(table.Source, table.Name)))
	}
	return w
}

func (w *rowWriter) add(e connection.Edge) error {
	part := &w.plan.Layout.Parts[e.Part]
	w.rank = appendRank(w.rank[:0], part.Values(e.Row, part.Type.Key))
	b := hex.AppendEncode(append(append(w.text, w.labels[e.Part]...), "\t\\\\x"...), w.rank)
	for i, cell := range w.cells[e.Part] {
		b = append(b, '\t')
		if cell < 0 || e.Row[cell].IsNull() {
			b = append(b, `\N`...)
			continue
		}
		start := len(b)
		b = pgtext.Append(b, e.Row[cell])
		if tooFine(e.Row[cell]) || bytes.IndexByte(b[start:], 0) >= 0 {
			return fmt.Errorf("%s of the row %s has a NUL character or a time finer than a microsecond, which PostgreSQL cannot hold; correct the row, or merge live",
				w.layout.Columns[i].Name, w.plan.Position(e))
		}
		if bytes.ContainsAny(b[start:], "\\\t\n\r") {
			b = append(b[:start], escape.Replace(string(b[start:]))...)
		}
	}
	b = append(b, '\n')
	w.text = b
	return nil
}

func appendRank(b []byte, key []connection.Value) []byte {
	for _, v := range key {
		b = readmodel.Rank(b, v)
	}
	return b
}

// tooFine reports whether PostgreSQL would round a value.
func tooFine(v connection.Value) bool {
	if v.Kind() == connection.List {
		return slices.ContainsFunc(v.Items(), tooFine)
	}
	return v.Kind() == connection.Time && v.Time().Nanosecond()%1000 != 0
}

// copyTo sends the rows gathered so far.
func (w *rowWriter) copyTo(ctx context.Context, tx pgx.Tx, table string) error {
	_, err := tx.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(w.text), "COPY "+table+" FROM STDIN")
	w.text = w.text[:0]
	return err
}
