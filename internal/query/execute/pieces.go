package execute

import (
	"context"

	"github.com/cespare/xxhash/v2"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/structkey"
	"github.com/riffle-graphql/riffle/internal/query/plan"
)

// Piece is the JSON of one value, from which the events of many subscribers are put together.
type Piece struct {
	// JSON is empty if the value failed.
	JSON []byte
	// Errors have paths that start inside the value.
	Errors gqlerror.List
}

// Written is a live page in pieces.
type Written struct {
	// Fields has an entry for each field of the event: one piece for page, and one for each row for added and changed.
	Fields [][]Piece
	// Page is a digest of all that is selected under page. Rows has one for each row, of all that is selected of it.
	Page uint64
	Rows []uint64
	// Bytes is about the memory that the pieces hold.
	Bytes int
}

// Write turns a loaded page into pieces.
func (l *LiveRead) Write(ctx context.Context, r *Result) (*Written, error) {
	w := l.request.newWriter(ctx, nil)
	written := &Written{Fields: make([][]Piece, len(l.Step.Page.Fields)), Rows: make([]uint64, len(r.Page.Edges))}
	// piece writes a value, and mixes it into a digest.
	piece := func(digest *uint64, write func() bool) Piece {
		before := w.savepoint()
		if !write() {
			w.out = w.out[:before.bytes]
		}
		p := Piece{JSON: w.out[before.bytes:len(w.out):len(w.out)], Errors: w.errors[before.errors:]}
		*digest = Mix(*digest, xxhash.Sum64(p.JSON))
		for _, e := range p.Errors {
			*digest = Mix(*digest, xxhash.Sum64String(e.Error()))
		}
		return p
	}
	for i, f := range l.Step.Page.Fields {
		switch f.Syntax.Name {
		case "added", "changed":
			written.Fields[i] = make([]Piece, len(written.Rows))
			for row := range written.Rows {
				written.Fields[i][row] = piece(&written.Rows[row], func() bool { return w.page(f.Object, r, row) })
			}
		case "page":
			written.Fields[i] = []Piece{piece(&written.Page, func() bool { return w.page(f.Object, r, 0) })}
			// A row has changed if the page shows it otherwise, so each is written once more, alone.
			for row := range written.Rows {
				before := w.savepoint()
				piece(&written.Rows[row], func() bool { return w.rowOfPage(f.Object, r, row) })
				w.out, w.errors = w.out[:before.bytes], w.errors[:before.errors]
			}
		}
	}
	written.Bytes = 2 * cap(w.out) // early pieces keep the buffers that it has outgrown
	return written, w.finish()
}

// rowOfPage writes all that a connection's object selects of one row. It is not valid JSON.
func (w *writer) rowOfPage(page *plan.Object, r *Result, edge int) bool {
	row := r.First + edge
	for _, f := range page.Fields {
		switch f.Kind {
		case plan.Edges:
			w.page(f.Object, r, edge)
		case plan.Nodes:
			w.row(f.Rows[r.Level.Part(row).Member], r.Level, row)
		default:
		}
	}
	return true
}

// Digest is [LiveRead.Write] for a page that an application's code writes. It has no pieces, and its digests are of
// all that was read for that code.
func (l *LiveRead) Digest(r *Result) *Written {
	d := digester{known: map[*Result]uint64{}}
	written := &Written{Page: d.result(r)}
	for i := range r.Page.Edges {
		written.Rows = append(written.Rows, d.row(r.Level, r.First+i))
	}
	written.Bytes = d.bytes
	return written
}

// Mix returns the digest of two digests, in order.
func Mix(a, b uint64) uint64 {
	a = (a ^ b) * 0x9e3779b97f4a7c15
	return a ^ a>>32 + 1
}

type digester struct {
	known   map[*Result]uint64
	scratch []byte
	bytes   int
}

func (d *digester) result(r *Result) uint64 {
	digest, known := d.known[r]
	switch p := r.Page; {
	case known:
	case r.Err != nil:
		digest = xxhash.Sum64String(r.Err.Error())
	case p != nil:
		digest = xxhash.Sum64String(structkey.Of(p.HasNext, p.HasPrevious, p.Count, p.Capped, p.Estimate, p.Missing, r.Facets))
		for i := range p.Edges {
			digest = Mix(digest, d.row(r.Level, r.First+i))
		}
	case r.First >= 0:
		digest = d.row(r.Level, r.First)
	}
	d.known[r] = digest
	return digest
}

func (d *digester) row(level *Level, row int) uint64 {
	e := level.Rows[row]
	d.scratch = connection.IntValue(int64(e.Part)).Pack(d.scratch[:0])
	for _, v := range e.Row {
		d.scratch = v.Pack(d.scratch)
		d.bytes += v.Size()
	}
	digest := xxhash.Sum64(d.scratch)
	for i := range level.children {
		digest = Mix(digest, d.result(level.children[i].future.Wait(row)))
	}
	return digest
}
