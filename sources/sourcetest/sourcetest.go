// Package sourcetest checks that a [connection.Source] keeps its contract. It is for the authors of sources.
//
// Load [Tables] into the store, open the source on it, and call [Check]:
//
//	if err := sourcetest.Check(t.Context(), source); err != nil {
//		t.Fatal(err)
//	}
package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/riffle-graphql/riffle/connection"
)

// Feature is a part of the contract that a source may do without.
type Feature string

// The optional features.
const (
	Through Feature = "through" // Query.Through; the table kit_links
	Lists   Feature = "lists"   // List values and Contains; the column tags
	JSON    Feature = "json"    // JSON values and Column.Path; the column doc
)

const (
	readsPerCall   = 40
	faultsPerTopic = 3
)

// Check reads [Tables] from a source in many ways, and compares the answers with its own. Its error
// lists the first few faults under each topic, with the read that shows each. It leaves out the
// features that are named, and checks only the capabilities that the source declares.
func Check(ctx context.Context, source connection.Source, without ...Feature) error {
	c := &checker{source: source, ref: newReference(), faults: map[string][]error{}}
	var sample []connection.Read
	for _, t := range c.ref.topics() {
		t.reads = slices.DeleteFunc(t.reads, func(read connection.Read) bool { return !connection.Can(source, read.Query.Needs()...) })
		if slices.Contains(without, t.needs) || len(t.reads) == 0 {
			continue
		}
		// A source may treat a lone read in another way than one of many.
		for i := 0; i < len(t.reads); i += 5 {
			c.check(ctx, t.name, t.reads[i:i+1])
		}
		for reads := range slices.Chunk(t.reads, readsPerCall) {
			c.check(ctx, t.name, reads)
		}
		sample = append(sample, t.reads[0], t.reads[len(t.reads)/2])
	}
	c.checkEstimates(ctx)
	c.checkFailures(ctx, sample)
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() { c.check(ctx, "concurrent calls", slices.Concat(sample[i:], sample[:i])) })
	}
	group.Wait()
	return c.report()
}

type checker struct {
	source connection.Source
	ref    reference

	mu     sync.Mutex
	topics []string
	faults map[string][]error
}

func (c *checker) fail(topic, format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.faults[topic] == nil {
		c.topics = append(c.topics, topic)
	}
	c.faults[topic] = append(c.faults[topic], fmt.Errorf(topic+": "+format, args...))
}

func (c *checker) report() error {
	var report []error
	for _, topic := range c.topics {
		faults := c.faults[topic]
		report = append(report, faults[:min(len(faults), faultsPerTopic)]...)
		if more := len(faults) - faultsPerTopic; more > 0 {
			report = append(report, fmt.Errorf("%s: and %d more", topic, more))
		}
	}
	return errors.Join(report...)
}

// check makes one call. If that fails, it looks for a read that fails alone.
func (c *checker) check(ctx context.Context, topic string, reads []connection.Read) {
	want := make([][][]connection.Value, len(reads))
	for i, read := range reads {
		want[i] = c.ref.answer(read)
	}
	asked := describe(reads...)
	answers, err := c.fetch(ctx, reads)
	switch {
	case describe(reads...) != asked:
		c.fail(topic, "Fetch changed its arguments")
	case err != nil:
		for _, read := range reads {
			if _, err := c.fetch(ctx, []connection.Read{read}); err != nil {
				c.fail(topic, "%w\n\tin %s", err, describe(read))
				return
			}
		}
		c.fail(topic, "%w\n\tin a call of %d reads that each work alone, from %s", err, len(reads), describe(reads[0]))
	case len(answers) != len(reads):
		c.fail(topic, "%d answers to %d reads", len(answers), len(reads))
	default:
		for i, read := range reads {
			if fault := compare(read, answers[i], want[i]); fault != "" {
				c.fail(topic, "%s\n\tin read %d of %d: %s", fault, i+1, len(reads), describe(read))
			}
		}
	}
}

func (c *checker) fetch(ctx context.Context, reads []connection.Read) (answers []connection.Rows, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in Fetch: %v", cause)
		}
	}()
	return c.source.Fetch(ctx, reads)
}

// checkFailures makes calls that must fail. The checks that follow show that the source recovers.
func (c *checker) checkFailures(ctx context.Context, reads []connection.Read) {
	ended, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := c.fetch(ended, reads); err == nil {
		c.fail("cancellation", "Fetch succeeded though its context had ended")
	}

	ending, cancel := context.WithCancel(ctx)
	go cancel()
	if answers, err := c.fetch(ending, reads); err == nil {
		if !slices.EqualFunc(reads, answers, func(read connection.Read, got connection.Rows) bool {
			return compare(read, got, c.ref.answer(read)) == ""
		}) {
			c.fail("cancellation", "a call that was cancelled on its way gave wrong rows and no error")
		}
	}

	lost := byMade()
	lost.Table = "kit_missing"
	for _, read := range []connection.Read{{Query: lost, Limit: 1}, selecting(connection.Column{Name: "missing", Kind: connection.Text})} {
		if _, err := c.fetch(ctx, []connection.Read{read}); err == nil {
			c.fail("unknown names", "no error\n\tin %s", describe(read))
		}
	}
}

// compare says how an answer differs from the right one, if it does.
func compare(read connection.Read, got connection.Rows, want [][]connection.Value) string {
	width := read.Query.Width()
	counted := read.CountOnly && len(got.Cells) == 0
	if !counted && len(got.Cells) != got.Len*width {
		return fmt.Sprintf("%d cells for %d rows of %d values", len(got.Cells), got.Len, width)
	}
	if got.Opaque < 0 || got.Opaque > len(read.Query.Order) {
		return fmt.Sprintf("%d opaque keys of %d", got.Opaque, len(read.Query.Order))
	}
	for i := range min(len(got.Cells)/width, len(want)) {
		if row := got.Cells[i*width : (i+1)*width]; !slices.EqualFunc(row, want[i], same) {
			return fmt.Sprintf("row %d is %s, want %s", i+1, spell(row), spell(want[i]))
		}
	}
	if got.Len != len(want) {
		return fmt.Sprintf("%d rows, want %d", got.Len, len(want))
	}
	return ""
}

func spell(values []connection.Value) string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = "NULL"
		if !v.IsNull() {
			words[i] = fmt.Sprintf("%s %q", v.Kind(), v)
		}
	}
	return "(" + strings.Join(words, ", ") + ")"
}

func describe(reads ...connection.Read) string {
	var b strings.Builder
	for _, read := range reads {
		q := read.Query
		fmt.Fprintf(&b, "table %s, columns %v", q.Table, q.Columns)
		for _, k := range q.Order {
			fmt.Fprintf(&b, ", by %s %+v", k.Column, k.Direction)
		}
		for _, c := range q.Where {
			fmt.Fprintf(&b, ", where %s %s %s", c.Column, c.Op, spell(c.Values))
		}
		if q.Filter != nil {
			fmt.Fprintf(&b, ", filter %s", spellPredicate(q.Filter))
		}
		if q.Through != nil {
			fmt.Fprintf(&b, ", through %s where %v and %s", q.Through.Table, q.Through.Where, spellPredicate(q.Through.Filter))
		}
		if len(q.Match) > 0 {
			fmt.Fprintf(&b, ", match %v with %s", q.Match, spell(read.Equal))
		}
		for i, bound := range []connection.Bound{read.After, read.Before} {
			if len(bound.Values) > 0 {
				fmt.Fprintf(&b, ", %s %s inclusive=%t", []string{"after", "before"}[i], spell(bound.Values), bound.Inclusive)
			}
		}
		fmt.Fprintf(&b, ", limit %d, countOnly=%t", read.Limit, read.CountOnly)
	}
	return b.String()
}
