package live

import (
	"slices"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/plan"
)

// Event is what one subscriber is told of a page.
type Event struct {
	// Data is the JSON of the response's data. It is nil if an application's code must write it.
	Data   []byte
	Errors gqlerror.List

	Reset bool
	// Added and Changed hold indexes of the page's edges, ascending.
	Added, Changed []int
	Removed        []string

	step     *plan.Step
	snapshot *snapshot
}

// Result returns the page. Subscribers share it, so it must not be changed.
func (e *Event) Result() *execute.Result { return e.snapshot.result }

// Order returns the IDs of the page's rows.
func (e *Event) Order() []string { return e.snapshot.outline.order() }

// compare works out the event from the last page that was sent, which may be nil.
func (e *Event) compare(last *outline) {
	now := e.snapshot.outline
	// The rows of a source that is down have not been removed, and those of one that is back may lie anywhere.
	e.Reset = last == nil || last.missing != now.missing
	if !e.Reset {
		var whole bool
		e.Removed, whole = removed(last, now, e.snapshot.result.Page)
		e.Reset = !whole
	}
	var before map[string]*row
	if !e.Reset {
		before = byID(last.rows[:last.size])
	}
	for i := range now.size {
		r := &now.rows[now.index(i)]
		switch old := before[r.id]; {
		case old == nil:
			e.Added = append(e.Added, i)
		case old.place != r.place || old.digest != r.digest:
			e.Changed = append(e.Changed, i)
		}
	}
}

func byID(rows []row) map[string]*row {
	indexed := make(map[string]*row, len(rows))
	for i := range rows {
		indexed[rows[i].id] = &rows[i]
	}
	return indexed
}

// removed tells the rows that have left their places from those that were pushed off the end of the page. It
// reports false if rows that the client never had may lie between the two pages.
//
// Take a page of three that was [c d e], and look at the row beyond the new page:
//
//	[b c d] e    e is still there, and was pushed off
//	[b c d] f    f comes after e, so e has been removed
//	[x y z] a    a comes before c, and the client never had it: it must start afresh
func removed(last, now *outline, page *connection.Page) (ids []string, whole bool) {
	current := byID(now.rows)
	// anchor is the last of the old rows that is still in its place. The new page reaches all before it.
	anchor := -1
	for i, old := range last.rows {
		if r := current[old.id]; r != nil && r.place == old.place {
			anchor = i
		}
	}
	beyond := ""
	if len(now.rows) > now.size {
		beyond = now.rows[now.size].id
	}
	for i, old := range last.rows[:last.size] {
		switch {
		case i == anchor && old.id == beyond:
			return inListOrder(ids, last), true
		case current[old.id] != nil && old.id != beyond:
		case i < anchor || reaches(page, old):
			ids = append(ids, old.id)
		default:
			return nil, false
		}
	}
	return inListOrder(ids, last), true
}

func inListOrder(ids []string, o *outline) []string {
	if o.backward {
		slices.Reverse(ids)
	}
	return ids
}

func reaches(page *connection.Page, old row) bool {
	place, err := connection.Unpack([]byte(old.place))
	return err == nil && page.Reaches(connection.Edge{Part: old.part, Row: place})
}

// isNews reports whether any field that the client selected has something to tell.
func (e *Event) isNews(last *outline) bool {
	now := e.snapshot.outline
	return slices.ContainsFunc(e.step.Page.Fields, func(f plan.Field) bool {
		switch f.Syntax.Name {
		case "page":
			return last.digest != now.digest
		case "order":
			return !slices.EqualFunc(last.rows[:last.size], now.rows[:now.size], func(a, b row) bool { return a.id == b.id })
		case "added":
			return len(e.Added) > 0
		case "changed":
			return len(e.Changed) > 0
		case "removed":
			return len(e.Removed) > 0
		case "reset":
			return e.Reset
		}
		return false
	})
}
