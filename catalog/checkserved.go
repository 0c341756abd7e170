package catalog

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/query/compose"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// checkServed reports whether each source can answer its reads, by itself or with the engine's help.
// what names the order or the filter that makes them.
func (k *checker) checkServed(at *ast.Position, what string, reads bind.Reads) bool {
	for _, read := range slices.Concat(reads.Rows, reads.Hops, reads.Keys) {
		t := k.factsOf(read)
		if t.source == nil {
			continue
		}
		tests := predicate.OfQuery(read.Query)
		if link := read.Query.Through; link != nil {
			tests = predicate.All(tests, predicate.OfLink(link))
		}
		if op := unservedOp(t.source, tests, false); op != "" {
			k.Errors.add(at, "%s needs %s, which the source %q cannot answer; use another op, or write the test with @filter(sql)", what, op, t.table.Source)
			return false
		}
		wrapped := compose.Wrap(t.source)
		for _, needed := range read.Query.Needs() {
			// SQL that a source cannot run is refused where it is written.
			if needed != connection.CanSQL && !connection.Can(wrapped, needed) {
				k.Errors.add(at, "%s needs a related row's field, or one that depends on the caller, and the source %q cannot work that out (it lacks the capability %q); use a plain field of %s",
					what, t.table.Source, needed, t.typ.Name)
				return false
			}
		}
	}
	return true
}

// unservedOp names the first test that a source cannot answer, as in "NOT PREFIX", or returns "".
func unservedOp(source connection.Source, p connection.Predicate, negated bool) string {
	var operands []connection.Predicate
	switch p := p.(type) {
	case connection.Condition:
		if !compose.Serves(source, p.Op, false) {
			return string(p.Op)
		}
		if !compose.Serves(source, p.Op, negated) {
			return "NOT " + string(p.Op)
		}
	case connection.Not:
		return unservedOp(source, p.Operand, !negated)
	case connection.Exists:
		return unservedOp(source, p.Where, false)
	case connection.And:
		operands = p
	case connection.Or:
		operands = p
	}
	for _, operand := range operands {
		if op := unservedOp(source, operand, negated); op != "" {
			return op
		}
	}
	return ""
}
