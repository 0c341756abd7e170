package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// This file queues the notes on what a @restrict costs. One that compares a row's own field with a claim needs none:
// its column goes in front of each order.

// noteRules queues the notes on the rules that follow a path, of a type and of its fields.
func (k *checker) noteRules(t *model.Type) {
	k.noteRule(t.Name, t.Restrict)
	for _, f := range t.Fields {
		k.noteRule(f.Path(), ruleOf(f))
	}
}

func (k *checker) noteRule(owner string, rule *model.Restriction) {
	if rule == nil || rule.Steps == nil || rule.Field == nil {
		return
	}
	path := append(namesOf(rule.Steps, func(f *model.Field) string { return f.Name }), rule.Field.Name)
	note := Verdict{Connection: owner, Order: anyOrder, Filter: "@restrict(" + strings.Join(path, ".") + ")"}
	for _, relation := range rule.Steps {
		k.noteStep(note, relation)
	}
	far := rule.Field.Owner
	for _, table := range far.Tables {
		k.noteIndex(note, k.tables[tableID{far, table}], rule.Field.Slots)
	}
}

// noteRowTests notes a list whose rule may pass some of its rows and fail others. Under Room.messages, a rule on
// room_id passes all or none, and is decided once. Under Query.messages it is tested on each row in turn.
func (k *checker) noteRowTests(list *model.Field, reads []bind.Read) {
	for _, read := range reads {
		t := k.factsOf(read)
		if t.info == nil {
			continue
		}
		fixed := fixedColumns(list, read)
		varying := slices.DeleteFunc(t.ruleColumns(), func(name string) bool { return slices.Contains(fixed, name) })
		if len(varying) > 0 && k.isNew(t, "the rule in "+list.Path()) {
			k.addNote(Verdict{Connection: list.Path(), Order: anyOrder, Filter: "@restrict"}, t,
				"the rule tests "+strings.Join(varying, ", ")+" of each row until the page is full, which is slow for a caller who sees few rows")
		}
	}
}

// fixedColumns names the columns that are equal in all rows of a page: the parent's, and those of required filters.
func fixedColumns(list *model.Field, read bind.Read) []string {
	var columns []connection.Column
	if list.Target.Through == nil {
		columns = slices.Clone(read.Query.Match)
	}
	for _, filter := range requiredFilters(list) {
		if field := read.Type.Field(filter.Field); field != nil {
			columns = append(columns, read.Type.ColumnsAt(field.Slots)...)
		}
	}
	return namesOf(columns, func(c connection.Column) string { return c.Name })
}

var sqlWord = regexp.MustCompile(`[\pL\pN_$]+`)

// ruleColumns names the columns that the type's rule reads, if it is a path or SQL. In SQL it goes by the words
// alone, so a subquery's column counts if this table has one of that name.
func (t *tableFacts) ruleColumns() (names []string) {
	rule := t.typ.Restrict
	if rule == nil {
		return nil
	}
	if len(rule.Steps) > 0 {
		return namesOf(t.typ.ColumnsAt(rule.Steps[0].Slots), connection.Column.String)
	}
	words := sqlWord.FindAllString(strings.Join(rule.SQL, " "), -1)
	for _, c := range t.info.Columns {
		if slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, c.Name) }) {
			names = append(names, c.Name)
		}
	}
	return names
}
