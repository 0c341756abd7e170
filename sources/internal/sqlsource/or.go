package sqlsource

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// maxAlternatives is the most operands of an OR that each get seeks of their own.
const maxAlternatives = 32

// alternatives returns a query for each operand of an OR, if each of them seeks. The read is then their merge:
//
//	owner = 7 OR status = 'open'   is a page from (owner, made, id), and one from (status, made, id)
//
// Left to itself, a planner would walk the order's index past all rows that pass neither, or sort all that pass.
func (r *resolver) alternatives(q *query, from *connection.Query, all conjunction) []*query {
	if q.link != nil || len(q.keys) == 0 || q.path.single || q.table.MergesByColumns {
		return nil
	}
	for i, tree := range all.trees {
		operands, _ := tree.(connection.Or)
		if len(operands) > maxAlternatives || slices.ContainsFunc(operands, cannotSeek) {
			continue
		}
		rest := all
		rest.trees = slices.Concat(all.trees[:i], all.trees[i+1:])
		var found []*query
		for _, operand := range operands {
			one := r.query(from, rest.with(operand))
			if r.err != nil || !one.seeksBetterThan(q) {
				found = nil
				break
			}
			found = append(found, one)
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// cannotSeek spares the work of planning an operand that has no test for an index.
func cannotSeek(p connection.Predicate) bool {
	all := conjunction{}.with(p)
	return len(all.conditions)+len(all.clauses) == 0
}

// seeksBetterThan reports whether an index finds the rows of q, which is the other query with more tests.
func (q *query) seeksBetterThan(other *query) bool {
	p := q.path
	if p.index == nil {
		return false
	}
	ordered := p.keys == len(q.keys)
	identified := p.index.Unique > 0 && p.fronts >= p.index.Unique
	limitsLead := func(t test) bool { return t.op.isRange() && t.column.is(q.keys[0].column) }
	switch {
	case p.fronts > other.path.fronts:
		return ordered || identified
	case p.fronts == other.path.fronts && ordered:
		return slices.ContainsFunc(q.tests, limitsLead) && !slices.ContainsFunc(other.tests, limitsLead)
	}
	return false
}

// branches splits a read into SELECTs that each follow an index. equal holds its stored values for Match.
func (q *query) branches(d *Dialect, read *connection.Read, equal []connection.Value) []branch {
	if q.alternatives == nil {
		return q.ownBranches(d, read, equal)
	}
	var all []branch
	for _, one := range q.alternatives {
		if one.empty {
			continue
		}
		overlaps := len(all) > 0
		for _, b := range one.ownBranches(d, read, equal) {
			if b.query == nil {
				b.query = one
			}
			b.overlaps = b.overlaps || overlaps
			all = append(all, b)
		}
	}
	return all
}

func overlap(branches []branch) bool {
	return slices.ContainsFunc(branches, func(b branch) bool { return b.overlaps })
}
