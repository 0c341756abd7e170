package remote

import (
	"slices"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// trialRows is the limit of a read that starts inside a window.
const trialRows = 5

func (w *window) limitTrials() []trial {
	q := w.query
	return []trial{
		{topic: "limits", advice: "sort and test before cutting to the limit", reads: []connection.Read{{Query: q, Limit: 1}, {Query: q, Limit: 2}}},
		{topic: "counts", advice: "count the rows that the same read would send", reads: []connection.Read{
			{Query: q, Limit: 2, CountOnly: true},
			{Query: q, Limit: windowRows, CountOnly: true},
			{Query: q, Before: connection.Bound{Values: w.key(len(w.rows) / 2)}, Limit: 2 * windowRows, CountOnly: true},
		}},
	}
}

// stops returns the places of some rows: at the ends, in the middle, and the first with a NULL key.
func (w *window) stops() []int {
	stops := []int{0, len(w.rows) / 2, len(w.rows) - 1}
	for i := range w.rows {
		if slices.Contains(w.key(i), connection.Value{}) {
			return append(stops, i)
		}
	}
	return stops
}

// at returns a read that starts at a bound, and one that ends there.
func (w *window) at(values []connection.Value, inclusive bool) []connection.Read {
	bound := connection.Bound{Values: values, Inclusive: inclusive}
	return []connection.Read{{Query: w.query, After: bound, Limit: trialRows}, {Query: w.query, Before: bound, Limit: windowRows}}
}

func (w *window) boundTrials() []trial {
	exclusive := trial{topic: "exclusive bounds", advice: "leave out the row at the bound, and send keys with all the digits that are stored"}
	inclusive := trial{topic: "inclusive bounds", advice: "keep the row at the bound, and send keys with all the digits that are stored"}
	short := trial{topic: "short bounds", advice: "a bound with fewer values than the order has keys compares only those keys"}
	ties := trial{topic: "ties", advice: "where a row equals the bound in one key, the next key decides"}
	for _, i := range w.stops() {
		exclusive.reads = append(exclusive.reads, w.at(w.key(i), false)...)
		inclusive.reads = append(inclusive.reads, w.at(w.key(i), true)...)
		if len(w.query.Order) > 1 {
			short.reads = slices.Concat(short.reads, w.at(w.key(i)[:1], false), w.at(w.key(i)[:1], true))
		}
	}
	for i := 1; i < len(w.rows) && ties.reads == nil; i++ {
		if w.query.Compare(w.key(i - 1)[:1], w.key(i)) == 0 {
			ties.reads = slices.Concat(w.at(w.key(i-1), false), w.at(w.key(i), false))
		}
	}
	return []trial{exclusive, inclusive, short, ties}
}

// precisionTrials moves each key of a bound by the least step, such as from 2^60 to 2^60 + 1. A service that
// rounds takes the two for the same, and sends the wrong rows.
func (w *window) precisionTrials(timeDigits int) []trial {
	t := trial{topic: "precision", advice: "compare integers and times exactly, or declare fewer timeDigits"}
	for _, at := range []int{0, len(w.rows) - 1} {
		key := w.key(at)
		for i, v := range key {
			for _, step := range []int64{-1, 1} {
				var moved connection.Value
				switch {
				case v.Kind() == connection.Int && (v.Int() > 1<<53 || v.Int() < -1<<53):
					moved = connection.IntValue(v.Int() + step)
				case v.Kind() == connection.Time && v.Infinite() == 0:
					moved = connection.TimeValue(v.Time().Add(time.Duration(step) * timeUnit(timeDigits)))
				default:
					continue
				}
				values := append(slices.Clone(key[:i]), moved)
				t.reads = slices.Concat(t.reads, w.at(values, false)[:1], w.at(values, true)[:1])
			}
		}
	}
	return []trial{t}
}

func (w *window) conditionTrials(given *connection.Query) []trial {
	used := trial{topic: "conditions", advice: "apply every condition, or refuse the read with status 400"}
	for _, c := range given.Match {
		used.reads = append(used.reads, w.testing(c, connection.Eq)...)
	}
	for _, c := range given.Where {
		if c.Op != connection.Substring { // a feature, which has a trial of its own
			used.reads = append(used.reads, w.testing(c.Column, c.Op)...)
		}
	}
	trials := []trial{used}
	first, last := given.Order[0].Column, given.Order[len(given.Order)-1].Column
	for _, reads := range [][]connection.Read{w.testing(last, connection.Eq), w.testing(first, connection.Gt), w.testing(first, connection.Lte)} {
		trials = append(trials, trial{topic: used.topic, advice: used.advice, reads: reads, mayRefuse: true})
	}
	return trials
}

// testing returns reads with one condition each, whose values come from the window.
func (w *window) testing(c connection.Column, op connection.Op) []connection.Read {
	var reads []connection.Read
	var seen []connection.Value
	for n, i := range w.stops() {
		v := w.rows[i][slices.Index(columnsOf(w.query), c)]
		values := []connection.Value{v}
		switch {
		case op == connection.IsNull:
			values[0] = connection.BoolValue(n%2 == 0)
		case v.IsNull():
			continue
		case op == connection.In:
			seen = append(seen, v)
			values = slices.Clone(seen)
		case op == connection.Prefix:
			letters := []rune(v.String())
			values[0] = connection.TextValue(string(letters[:(len(letters)+1)/2]))
		case op == connection.Contains:
			values = slices.DeleteFunc(v.Items(), connection.Value.IsNull)
			if len(values) == 0 {
				continue
			}
		}
		q := *w.query
		q.Where = []connection.Condition{{Column: c, Op: op, Values: values}}
		reads = append(reads, connection.Read{Query: &q, Limit: trialRows})
	}
	return reads
}
