package sqlsource

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// arm is a range of an index: equalities on leading keys, then at most one other test.
//
// With the order (a DESC, b, id), the rows after (1, 2, 3) are three arms:
//
//	a < 1    a = 1 AND b > 2    a = 1 AND b = 2 AND id > 3
//
// Where row values seek, the last two are one: a = 1 AND (b, id) > (2, 3).
type arm struct {
	tests []test
	// run counts the last tests that are one row comparison, with the operator of the very last.
	run int
}

func newArm(ties []test, last ...test) arm {
	return arm{tests: slices.Concat(ties, last), run: len(last)}
}

// place puts a value of a bound among a column's. One that does not convert lies where its kind does.
func place(c *Column, v connection.Value) Fitted {
	f := c.fit(v)
	if f.Place == Nowhere {
		f.Place = Above
		if !v.Kind().ComparesWith(c.Info.Kind) && v.Kind() < c.Info.Kind {
			f.Place = Below
		}
	}
	return f
}

// against compares a stored value with a place. The column must have Compare.
func (c *Column) against(v connection.Value, f Fitted) int {
	switch f.Place {
	case Below:
		return 1
	case Above:
		return -1
	}
	if order := c.Compare(v, f.Value); order != 0 || f.Place == Exact {
		return order
	}
	return -1
}

// compareFixed compares a key that an equality fixes with its value in a bound, in the key's direction, if Go can.
func (k key) compareFixed(tests []test, v connection.Value) (order int, known bool) {
	i := slices.IndexFunc(tests, func(t test) bool { return t.op == equal && t.column.is(k.column) })
	if i < 0 {
		return 0, false
	}
	if v.IsNull() {
		return k.Compare(tests[i].value, v), true
	}
	f := place(k.column, v)
	if k.column.Compare == nil {
		return 0, f == Fitted{Value: tests[i].value}
	}
	order = k.column.against(tests[i].value, f)
	if k.Descending {
		order = -order
	}
	return order, true
}

// beyond returns arms that hold, each once, the rows past a bound among those that pass some tests.
func beyond(keys []key, bound connection.Bound, tests []test, rowValues bool) []arm {
	var arms []arm
	var ties []test
	latest := -1     // the arm whose last test is "past the latest tie"
	adjacent := true // whether that test is on the key before this one
	for i, v := range bound.Values[:min(len(keys), len(bound.Values))] {
		k := keys[i]
		order, known := k.compareFixed(tests, v)
		if known && order != 0 {
			return withTies(arms, ties, latest, order > 0)
		}
		if known {
			adjacent = false
			continue
		}
		// A row comparison has one operator for all of its columns, so a type with its own stays out.
		plain := k.column.Operators == nil
		if v.IsNull() {
			if k.NullsFirst {
				arms = append(arms, newArm(ties, test{column: k.column, op: notNull}))
			}
			if !k.nullable {
				return arms
			}
			ties = append(ties, test{column: k.column, op: isNull})
			latest = -1
			continue
		}
		if k.nullable && !k.NullsFirst {
			arms = append(arms, newArm(ties, test{column: k.column, op: isNull}))
		}
		f := place(k.column, v)
		switch past := compare(k.column, k.forward(), f); {
		case rowValues && latest >= 0 && adjacent && plain && f.Place == Exact && !k.nullable && k.Descending == keys[i-1].Descending:
			arms[latest] = arm{append(arms[latest].tests, past), arms[latest].run + 1}
		case past.op != never:
			latest = len(arms)
			arms = append(arms, newArm(ties, past))
		}
		if f.Place != Exact {
			return arms
		}
		ties = append(ties, test{column: k.column, op: equal, value: f.Value})
		adjacent = plain
	}
	return withTies(arms, ties, latest, bound.Inclusive || len(bound.Values) == 0)
}

// withTies adds the rows that pass all of the ties, if they are wanted.
func withTies(arms []arm, ties []test, latest int, wanted bool) []arm {
	switch {
	case !wanted:
	case latest >= 0:
		tests := arms[latest].tests
		tests[len(tests)-1].op += "="
	default:
		arms = append(arms, newArm(ties))
	}
	return arms
}

// nullness says whether an arm's rows are NULL in a column: isNull, notNull, or nothing if they may be either.
func (a arm) nullness(c *Column) operator {
	for _, t := range a.tests[:len(a.tests)-max(a.run-1, 0)] {
		if t.column.is(c) && t.op == isNull {
			return isNull
		} else if t.column.is(c) {
			return notNull
		}
	}
	return ""
}

// branch is one limited SELECT: the rows that pass its tests and lie in any of its arms.
type branch struct {
	tests []test
	arms  []arm
	// query, if set, replaces that of the read. It has the same keys, and may have other filters and another index.
	query *query
	// overlaps is true if an earlier branch may have some of the same rows.
	overlaps bool
}

// nullness is as for an arm, where all of the branch's arms agree.
func (b *branch) nullness(c *Column) operator {
	first := b.arms[0].nullness(c)
	if slices.ContainsFunc(b.arms[1:], func(a arm) bool { return a.nullness(c) != first }) {
		return ""
	}
	return first
}

const (
	// maxRanges is the most combinations of IN values that each get a seek of their own.
	maxRanges = 100
	// maxPageRanges takes its place for a read of as many rows, since heads cannot shorten a list below that.
	maxPageRanges = 256
)

// usualBranches is [query.branches] for rows whose Booleans are 0 or 1.
func (q *query) usualBranches(d *Dialect, read *connection.Read, matches []test) []branch {
	tests, after, ok := q.narrow(slices.Concat(matches, q.tests), read)
	if !ok {
		return nil
	}
	// No index has a derived key, so each further branch would only scan again.
	if !q.merges(d) || len(q.keys) > 0 && q.keys[0].column.derived {
		if arms := beyond(q.keys, after, tests, d.RowValues); len(arms) > 0 {
			return []branch{{tests: tests, arms: arms}}
		}
		return nil
	}
	var branches []branch
	sets, overlaps := q.expand(tests, max(maxRanges, min(read.Limit, maxPageRanges)))
	for _, tests := range sets {
		arms := beyond(q.keys, after, tests, d.RowValues)
		lead := slices.IndexFunc(q.keys, func(k key) bool { return !isFixed(tests, k.column) })
		if lead >= 0 && q.keys[lead].nullable && q.keys[lead].NullsFirst != q.scanned(d, lead).NullsFirst {
			arms = splitNulls(arms, q.keys[lead].column)
		}
		first := len(branches)
		for _, a := range arms {
			if slices.ContainsFunc(tests, func(t test) bool { return t.op == isNull && a.nullness(t.column) == notNull }) {
				continue
			}
			i := slices.IndexFunc(branches[first:], func(b branch) bool {
				return d.Ors && !q.table.NoOrs && (lead < 0 || b.nullness(q.keys[lead].column) == a.nullness(q.keys[lead].column))
			})
			if i < 0 {
				branches = append(branches, branch{tests: tests, arms: []arm{a}, overlaps: overlaps})
			} else {
				branches[first+i].arms = append(branches[first+i].arms, a)
			}
		}
	}
	return branches
}

// merges reports whether the server can put a union in the query's order. If not, each read is one
// statement of one branch, which is right but may not seek.
func (q *query) merges(d *Dialect) bool {
	return !q.table.MergesByColumns || !slices.ContainsFunc(q.keys, func(k key) bool {
		c := k.column
		return c.Computed || c.Carry.Of(c.SQL) != c.SQL || k.nullable && k.Direction != d.natural(k.Descending)
	})
}

func isFixed(tests []test, c *Column) bool {
	return slices.ContainsFunc(tests, func(t test) bool { return t.op == equal && t.column.is(c) })
}

// scanned returns a key's direction with its NULLs where the index has them.
func (q *query) scanned(d *Dialect, i int) connection.Direction {
	direction := d.natural(q.keys[i].Descending)
	if i < len(q.path.nullsFirst) {
		direction.NullsFirst = q.path.nullsFirst[i]
	}
	return direction
}

// splitNulls makes two arms of each that holds both NULLs and values of a column.
func splitNulls(arms []arm, c *Column) []arm {
	var split []arm
	for _, a := range arms {
		if a.nullness(c) != "" {
			split = append(split, a)
			continue
		}
		for _, op := range []operator{notNull, isNull} {
			split = append(split, arm{slices.Concat([]test{{column: c, op: op}}, a.tests), a.run})
		}
	}
	return split
}

// expand turns each IN that is in front of the index into one set of tests for each of its values.
// The sets may overlap if the engine can hold two of the values equal, as a collation does "a" and "A".
func (q *query) expand(tests []test, most int) (sets [][]test, overlaps bool) {
	sets = [][]test{tests}
	for i, t := range tests {
		if t.op != among || q.link != nil || q.path.walked == 0 || !q.path.inFront(t.column) || len(sets)*len(t.values) > most {
			continue
		}
		var product [][]test
		for _, set := range sets {
			for _, v := range t.values {
				one := slices.Clone(set)
				one[i] = test{column: t.column, op: equal, value: v}
				product = append(product, one)
			}
		}
		sets = product
		overlaps = overlaps || t.column.Compare == nil && !t.column.Keyed
	}
	return sets, overlaps
}

// narrow leaves one limit on each side of the leading key, since a planner may seek by the looser of two.
// With "made >= 1990" and a cursor in 2020, only the cursor stays. It reports false if no row is left.
// It may change the tests.
func (q *query) narrow(tests []test, read *connection.Read) (_ []test, after connection.Bound, ok bool) {
	after = read.After
	lead, from := q.leading(tests, after)
	if lead != nil {
		c, kept, start := lead.column, tests[:0], place(lead.column, from)
		for _, t := range tests {
			near := t.op.upward() != lead.Descending
			switch {
			case !t.op.isRange() || !t.column.is(c):
			case c.Compare == nil || start.Place != Exact:
				t.fenced = near && start.Place <= Past
			case near && t.passes(start.Value):
				if !c.mayBeNull() {
					continue
				}
				t = test{column: c, op: notNull}
			case near:
				after = connection.Bound{}
			case !t.passes(start.Value):
				return nil, after, false
			}
			kept = append(kept, t)
		}
		tests = kept
	}
	// The far bound is a column of the result. This test only ends a scan that finds few rows.
	if lead, to := q.leading(tests, read.Before); lead != nil && (!lead.nullable || !lead.NullsFirst) {
		end := compare(lead.column, key{Direction: lead.Reversed()}.forward()+"=", place(lead.column, to))
		limited := slices.ContainsFunc(tests, func(t test) bool {
			return t.op.isRange() && t.column.is(lead.column) && t.op.upward() == lead.Descending
		})
		if !limited {
			return append(tests, end), after, end.op != never
		}
	}
	return tests, after, true
}

// leading returns the first key in which rows can differ from a bound, and the bound's value there, unless it is NULL.
func (q *query) leading(tests []test, bound connection.Bound) (*key, connection.Value) {
	for i, v := range bound.Values[:min(len(q.keys), len(bound.Values))] {
		if order, known := q.keys[i].compareFixed(tests, v); known && order == 0 {
			continue
		}
		if !v.IsNull() {
			return &q.keys[i], v
		}
		break
	}
	return nil, connection.Value{}
}

// passes reports whether a stored value passes a test of a range. The column must have Compare.
func (t test) passes(v connection.Value) bool {
	if order := t.column.Compare(v, t.value); order != 0 {
		return order > 0 == t.op.upward()
	}
	return t.op == atLeast || t.op == atMost
}
