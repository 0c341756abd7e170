package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// This file queues the notes on what filters cost in any order. A note is a verdict with a Filter: it
// stops nothing, since reading a small table is fine. EQ and IN on a list's own rows are tried with each order instead.

const substringCost = "an ordinary index cannot serve SUBSTRING, so a page reads rows until it is full; " +
	"narrow the list with another filter, or search a full-text index with @filter(sql)"

// noteFilters queues the notes on filters.
func (k *checker) noteFilters(uses []filterUse) {
	for _, use := range uses {
		tested := use.inside()
		note := Verdict{Connection: use.list.Path(), Order: anyOrder, Filter: strings.Join(tested.path, ".")}
		if use.Kind == model.Test {
			note.Filter = strings.Join(slices.Concat(tested.path, []string{use.Spelled()}), ".")
		}
		for _, relation := range slices.Concat(use.relations()...) {
			k.noteStep(note, relation)
		}
		if use.Kind == model.Test {
			k.noteTest(note, use, tested)
		}
	}
}

func (k *checker) noteTest(note Verdict, use filterUse, tested inputUse) {
	isEquality := use.Op == connection.Eq || use.Op == connection.In
	// Most rows pass NE or a negated test, so a page is soon full. Sources do not list the indexes that serve CONTAINS.
	canSeek := !tested.negated && use.Op != connection.Ne && use.Op != connection.Contains
	for _, t := range k.tablesOf(use.Tested) {
		field := t.typ.Field(use.Field)
		switch {
		case field == nil || t.describer == nil:
		case use.Op == connection.Substring:
			if k.isNew(t, "SUBSTRING of "+field.Name) {
				k.addNote(note, t, substringCost)
			}
		case !canSeek:
		case use.OfLink:
			k.noteLink(note, t, use.target.Through.Match, field)
		case len(tested.path) > 0 || isEquality && onlyScans(use.list):
			k.noteIndex(note, t, field.Slots)
		case tested.inOr && !isEquality:
			k.noteBranch(note, use.list, t, field)
		}
	}
}

// onlyScans reports whether every order of a list is one that its filters are not tried with.
func onlyScans(list *model.Field) bool {
	return !slices.ContainsFunc(list.Connection.Sorts, func(sort *model.Sort) bool { return !sort.Scan })
}

// addNote queues a note on a cost that no index would lower.
func (k *checker) addNote(note Verdict, t *tableFacts, cost string) {
	note.Source, note.Table = t.table.Source, t.table.Name
	note.Status, note.Remedy = Scan, cost
	k.trials = append(k.trials, &trial{Verdict: note, purpose: forNote, facts: t, matched: t})
}

// noteBranch tries a branch of an OR that tests a range of a field. An index must hold that field in order.
func (k *checker) noteBranch(note Verdict, list *model.Field, t *tableFacts, field *model.Field) {
	if list.Target.Through != nil || !k.isNew(t, list.Path()+" by "+field.Name) {
		return
	}
	for _, read := range k.binder.Page(list, &model.Sort{}).Rows {
		if k.factsOf(read) == t {
			read.Query.Order = []connection.Key{{Column: t.typ.Columns[t.typ.RawSlot(field.Slots[0])]}}
			k.add(trial{Verdict: note, purpose: forNote, sorted: true, facts: t, matched: t, query: read.Query})
		}
	}
}

// noteLink tries a filter by a field of a link. An index must hold that field next, after the parent's key.
func (k *checker) noteLink(note Verdict, t *tableFacts, match []int, field *model.Field) {
	if k.isNew(t, fmt.Sprint(match, " by ", field.Name)) {
		by := connection.Key{Column: t.typ.Columns[t.typ.RawSlot(field.Slots[0])]}
		q := &connection.Query{Table: t.table.Name, Match: t.typ.ColumnsAt(match), Order: []connection.Key{by}}
		k.add(trial{Verdict: note, purpose: forNote, sorted: true, facts: t, matched: t, query: q})
	}
}

// noteStep tries both ways along a relation. If many rows pass, a page goes from each row to its related ones.
// If few do, it is cheap only if it can start from the related rows, and come back.
func (k *checker) noteStep(note Verdict, relation *model.Field) {
	owner, through := relation.Owner, relation.Target.Through
	for _, table := range owner.Tables {
		k.noteIndex(note, k.tables[tableID{owner, table}], relation.From())
	}
	for i, table := range relation.Target.Parts() {
		m := relation.Target.Members[i]
		far := k.tables[tableID{m.Type, table}]
		if through == nil {
			k.noteIndex(note, far, m.Match)
			continue
		}
		link := k.matched(relation, far)
		k.noteIndex(note, link, through.Match)
		k.noteIndex(note, link, through.To)
	}
}

// noteIndex tries the finding of rows by some slots. Each lacking index is listed once, whatever else needs it too.
func (k *checker) noteIndex(note Verdict, t *tableFacts, slots []int) {
	q := &connection.Query{Table: t.table.Name, SQL: t.table.Clauses()}
	for _, slot := range slots {
		q.Match = append(q.Match, t.typ.Columns[t.typ.RawSlot(slot)])
	}
	if t.info != nil && !t.info.View && k.isNew(t, fmt.Sprint(q.Match)) {
		k.add(trial{Verdict: note, purpose: forNote, facts: t, matched: t, query: q})
	}
}

// noteID is a subject of a note, in one table.
type noteID struct {
	facts   *tableFacts
	subject string
}

// isNew reports whether a subject comes for the first time, and remembers it.
func (k *checker) isNew(t *tableFacts, subject string) bool {
	id := noteID{t, subject}
	seen := k.noted[id]
	k.noted[id] = true
	return !seen
}
