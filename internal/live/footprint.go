package live

import (
	"slices"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
)

// Watcher knows of writes, so it can have pages read sooner than polling would, and less often.
//
// Its methods are called under the hub's lock. They must be quick, and must not call [Page.Wake].
type Watcher interface {
	// Watch is called after each read of a page, and returns when to read it again at the latest. poll is when
	// polling would. A write that was made since the read began may not be in it.
	Watch(p *Page, read *Footprint, poll time.Time) time.Time
	// Forget is called when a page has lost its last subscriber.
	Forget(p *Page)
}

// Footprint is what one read of a page touched. Reads and Rows are set only for a hub that has a [Watcher].
type Footprint struct {
	Began time.Time
	// Failed is true if the page or any of its calls failed.
	Failed bool
	// Reads holds all that was asked of the sources: for the page, its parent, its counts and its relations.
	Reads []SourceRead
	// Rows holds the keys of the page's own rows, and of the row beyond its end.
	Rows []globalid.ID
}

// SourceRead is a read, and the name of its source.
type SourceRead struct {
	Source string
	connection.Read
}

// Table is a table or a view of a source.
type Table struct{ Source, Name string }

// Tables returns those that the reads name, each once. An author's SQL may read others, as may a view.
func (f *Footprint) Tables() []Table {
	var walk tableWalk
	for i, read := range f.Reads {
		if i == 0 || read.Query != f.Reads[i-1].Query {
			walk.source = read.Source
			walk.query(read.Query)
		}
	}
	return walk.tables
}

type tableWalk struct {
	source string
	tables []Table
}

func (w *tableWalk) add(name string) {
	if table := (Table{w.source, name}); !slices.Contains(w.tables, table) {
		w.tables = append(w.tables, table)
	}
}

func (w *tableWalk) query(q *connection.Query) {
	w.table(q.Table, q.Where, q.Filter)
	for _, key := range q.Order {
		w.columns(key.Column)
	}
	w.columns(q.Columns...)
	w.columns(q.Match...)
	if link := q.Through; link != nil {
		w.table(link.Table, link.Where, link.Filter)
		w.columns(link.From...)
		w.columns(link.To...)
	}
}

func (w *tableWalk) table(name string, where []connection.Condition, filter connection.Predicate) {
	w.add(name)
	for _, c := range where {
		w.columns(c.Column)
	}
	w.predicates(filter)
}

func (w *tableWalk) predicates(predicates ...connection.Predicate) {
	for _, p := range predicates {
		switch p := p.(type) {
		case connection.And:
			w.predicates(p...)
		case connection.Or:
			w.predicates(p...)
		case connection.Not:
			w.predicates(p.Operand)
		case connection.Condition:
			w.columns(p.Column)
		case connection.Exists:
			w.table(p.Table, nil, p.Where)
			w.columns(p.From...)
			w.columns(p.To...)
		}
	}
}

func (w *tableWalk) columns(columns ...connection.Column) {
	for _, c := range columns {
		switch d := c.Derived.(type) {
		case *connection.Related:
			w.predicates(d.Row)
			w.columns(d.Column)
		case *connection.Guarded:
			w.predicates(d.When)
			w.columns(d.Column)
		case *connection.Linked:
			w.columns(d.Column)
		}
	}
}
