package remote

import (
	"slices"
	"strings"
	"unicode"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// featureTrials tries the features that a service declares, on each column in turn. The service may refuse a
// trial, since the schema need not filter by that column.
func (w *window) featureTrials(declared features) []trial {
	var trials []trial
	for _, c := range w.distinctColumns() {
		if slices.Contains(declared, connection.CanFilter) && c.Kind != connection.List && c.Kind != connection.JSON {
			trials = append(trials, trial{
				topic: "filter", reads: w.treeReads(c), mayRefuse: true,
				advice: "send a row once if it passes any operand of an OR, and let a NOT pass every row that fails its operand, null or not",
			})
		}
		if slices.Contains(declared, connection.CanSubstring) && c.Kind == connection.Text {
			trials = append(trials, trial{
				topic: "substring", reads: w.substringReads(c), mayRefuse: true,
				advice: "find the value anywhere in the text, in either case, and treat % and _ as ordinary characters",
			})
		}
	}
	return trials
}

// distinctColumns returns the columns that a service can be expected to test: each once, and none with a path.
func (w *window) distinctColumns() []connection.Column {
	var columns []connection.Column
	for _, c := range columnsOf(w.query) {
		if c.Path == "" && !slices.Contains(columns, c) {
			columns = append(columns, c)
		}
	}
	return columns
}

// treeReads combines tests that a column equals some of the window's values.
func (w *window) treeReads(c connection.Column) []connection.Read {
	var anyOf connection.Or
	for _, read := range w.testing(c, connection.Eq) {
		anyOf = append(anyOf, read.Query.Where[0])
	}
	if len(anyOf) == 0 {
		return nil
	}
	notFirst := connection.Not{Operand: anyOf[0]}
	return w.filtering(anyOf, notFirst, connection.Not{Operand: anyOf}, connection.Not{Operand: connection.And{anyOf, notFirst}})
}

// substringReads looks for the end of some of the window's values, in each case, and for LIKE's wildcards.
// It returns no reads unless the column is all ASCII, since other letters follow the service's collation.
func (w *window) substringReads(c connection.Column) []connection.Read {
	at := slices.Index(columnsOf(w.query), c)
	for _, row := range w.rows {
		if strings.ContainsFunc(row[at].String(), func(r rune) bool { return r > unicode.MaxASCII }) {
			return nil
		}
	}
	needles := []string{"%", "_"}
	for _, i := range w.stops() {
		text := w.rows[i][at].String()
		end := text[len(text)/2:]
		needles = append(needles, strings.ToUpper(end), strings.ToLower(end))
	}
	var tests []connection.Predicate
	for _, needle := range needles {
		tests = append(tests, predicate.Test(c, connection.Substring, connection.TextValue(needle)))
	}
	return w.filtering(tests...)
}

// filtering returns a read of the window's own rows for each predicate.
func (w *window) filtering(predicates ...connection.Predicate) []connection.Read {
	end := connection.Bound{Values: w.key(len(w.rows) - 1), Inclusive: true}
	reads := make([]connection.Read, len(predicates))
	for i, p := range predicates {
		q := *w.query
		predicate.NarrowQuery(&q, p)
		reads[i] = connection.Read{Query: &q, Before: end, Limit: windowRows}
	}
	return reads
}
