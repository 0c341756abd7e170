package sqlsource

import (
	"context"
	"slices"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/explain"
)

// Estimator is an [Engine] whose planner can tell about how many rows a statement has.
type Estimator interface {
	// Estimate returns an Int or NULL for each statement, without running any.
	Estimate(ctx context.Context, statements []Statement) ([]connection.Value, error)
}

func asksForEstimate(read connection.Read) bool { return read.Estimate }

// fetchWithEstimates answers the reads that ask for an estimate apart from the others.
func (s *Source) fetchWithEstimates(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	var asked, others []connection.Read
	for _, read := range reads {
		if read.Estimate {
			asked = append(asked, read)
		} else {
			others = append(others, read)
		}
	}
	var rows []connection.Rows
	var err error
	if len(others) > 0 {
		rows, err = s.fetch(ctx, others)
	}
	if err != nil {
		return nil, err
	}
	guesses, err := s.estimate(ctx, asked)
	if err != nil {
		return nil, err
	}
	answers := make([]connection.Rows, len(reads))
	for i, read := range reads {
		if read.Estimate {
			answers[i].Estimate, guesses = guesses[0], guesses[1:]
		} else {
			answers[i], rows = rows[0], rows[1:]
		}
	}
	return answers, nil
}

// estimate returns an Int or NULL for each read.
func (s *Source) estimate(ctx context.Context, reads []connection.Read) ([]connection.Value, error) {
	guesses := make([]connection.Value, len(reads))
	estimator, ok := s.engine.(Estimator)
	if !ok {
		return guesses, nil
	}
	groups, err := s.group(ctx, reads)
	if err != nil {
		return nil, err
	}
	var statements []Statement
	var places []int
	for _, g := range groups {
		// A view may leave out rows, and the planner would guess from the statistics of them all.
		if slices.ContainsFunc(g.q.tables, func(t *Table) bool { return t.Info.View && t.Indirect }) {
			continue
		}
		for _, one := range g.parents {
			if one.done {
				guesses[one.index] = connection.IntValue(0)
			} else if st := g.allRows(s.dialect, one); len(st.Args) <= maxArgs {
				statements = append(statements, st)
				places = append(places, one.index)
			}
		}
	}
	if len(statements) == 0 {
		return guesses, nil
	}
	start := time.Now()
	planned, err := estimator.Estimate(ctx, statements)
	if call := explain.CallOf(ctx); call != nil {
		// With no Analyze, which would read all the rows that the estimate is there to spare.
		each := time.Since(start) / time.Duration(len(statements))
		for i, st := range statements {
			call.Add(&explain.Run{Query: reads[places[i]].Query, SQL: "EXPLAIN " + st.SQL, Took: each})
		}
	}
	for i, guess := range planned {
		guesses[places[i]] = guess
	}
	return guesses, err
}

// allRows returns the plainest statement that has the rows of a parent: with no order, limit, hint or union,
// any of which would change the planner's figure.
func (g *group) allRows(d *Dialect, one parent) Statement {
	p := newPage(d, g.q, g.read)
	p.SQL("SELECT 1").from(g.q, "")
	p.where(func() {
		for i, c := range g.q.match {
			p.and().test(test{column: c, op: equal, value: one.equal[i]})
		}
		for _, t := range g.q.tests {
			p.and().test(t)
		}
		for _, f := range g.q.filters {
			p.and().filter(f, false)
		}
	})
	return Statement{SQL: string(p.sql), Args: p.args}
}
