package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/riffle-graphql/riffle/connection"
)

// Report is an explanation, as clients and "riffle explain --json" get it.
type Report struct {
	Statements []*Statement `json:"statements"`
	// Omitted counts the runs that there was no room for.
	Omitted int `json:"omitted,omitempty"`
}

// Statement adds up the runs of one text for one field. A nil field is one that the source cannot tell.
type Statement struct {
	Path    string  `json:"path"`
	Source  string  `json:"source"`
	Table   string  `json:"table"`
	SQL     *string `json:"sql"`
	Request string  `json:"request,omitempty"`
	// Runs is above 1 where a statement is run for each parent, as on SQLite.
	Runs         int      `json:"runs"`
	Indexes      []string `json:"indexes"`
	Examined     *int     `json:"examined"`
	Returned     int      `json:"returned"`
	Milliseconds *float64 `json:"milliseconds"`
	// Warning says what is wrong, and Create is the statement that makes the index which would mend it.
	Warning string `json:"warning,omitempty"`
	Create  string `json:"create,omitempty"`
}

// A statement is wasteful if it examines more than wasteFactor rows for each that it matches, and wasteAllowance
// besides. The allowance keeps small tables quiet, where a scan is the planner's best choice.
const wasteFactor, wasteAllowance = 10, 200

// Report asks the databases about each recorded statement, one at a time. Once ctx has ended, the remaining
// statements are listed without their figures.
func (r *Recording) Report(ctx context.Context) *Report {
	r.mu.Lock()
	runs, omitted := slices.Clone(r.runs), r.omitted
	r.mu.Unlock()
	// Sibling fields and merged sources load in parallel, so the order of arrival is not the same twice.
	slices.SortStableFunc(runs, func(a, b recorded) int { return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.source, b.source)) })

	type text struct{ path, source, sql, request string }
	var alike [][]recorded
	places := map[text]int{}
	for _, run := range runs {
		key := text{run.path, run.source, run.SQL, run.Request}
		if _, known := places[key]; !known {
			places[key] = len(alike)
			alike = append(alike, nil)
		}
		alike[places[key]] = append(alike[places[key]], run)
	}
	report := &Report{Statements: []*Statement{}, Omitted: omitted}
	for _, runs := range alike {
		report.Statements = append(report.Statements, explain(ctx, runs))
	}
	return report
}

// explain measures the runs of one text.
func explain(ctx context.Context, runs []recorded) *Statement {
	first := runs[0]
	s := &Statement{Path: first.path, Source: first.source, Table: first.Query.Table, Request: first.Request, Runs: len(runs)}
	if first.SQL != "" {
		s.SQL = &first.SQL
	}
	matched := 0
	for _, run := range runs {
		s.Returned += run.Returned
		matched += run.Matched
	}
	// The analysis needs the call's values, to run as its caller, but not its deadline, which has passed.
	asCaller, cancel := context.WithCancel(context.WithoutCancel(first.values))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	if ctx.Err() != nil {
		cancel()
	}

	total, err := analyze(asCaller, runs)
	if err == nil {
		milliseconds := float64(total.Took.Microseconds()) / 1000
		s.Examined, s.Indexes, s.Milliseconds = total.Examined, total.Indexes, &milliseconds
	}
	switch {
	case err != nil && ctx.Err() != nil:
		s.Warning = "there was no time left to measure it"
	case err != nil:
		s.Warning = "the database would not measure it: " + err.Error()
	case first.failed:
		s.Warning = "its call failed or timed out"
		s.Create, _ = advise(asCaller, first.Run)
	case s.Examined != nil && *s.Examined > wasteFactor*matched+wasteAllowance:
		var advice string
		s.Create, advice = advise(asCaller, first.Run)
		// A merge of seeks is as the index should be read, though it may take a page from each.
		if seeks := seeksOf(first.Query); s.Create == "" && advice == noIndexServes && seeks > 1 && *s.Examined <= seeks*first.Limit*len(runs) {
			break
		}
		s.Warning = fmt.Sprintf("it examines %s rows to find %s; %s", humanize.Comma(int64(*s.Examined)), humanize.Comma(int64(matched)), advice)
	}
	return s
}

// analyze adds up what the database says of each run.
func analyze(ctx context.Context, runs []recorded) (Analysis, error) {
	var took time.Duration
	if runs[0].Analyze == nil {
		for _, run := range runs {
			took += run.Took
		}
		return Analysis{Took: took}, nil
	}
	total := Analysis{Examined: new(int)}
	for _, run := range runs {
		one, err := run.Analyze(ctx)
		if err != nil {
			return Analysis{}, err
		}
		total.Took += one.Took
		if one.Examined == nil {
			total.Examined = nil
		} else if total.Examined != nil {
			*total.Examined += *one.Examined
		}
		if one.Indexes != nil && total.Indexes == nil {
			total.Indexes = []string{}
		}
		for _, index := range one.Indexes {
			if !slices.Contains(total.Indexes, index) {
				total.Indexes = append(total.Indexes, index)
			}
		}
	}
	return total, nil
}

// advise returns the index that a run lacks, if one would help, and a few words on what to do.
func advise(ctx context.Context, run *Run) (create, advice string) {
	if run.Describer == nil {
		return "", ""
	}
	plan, err := run.Describer.Explain(ctx, run.Query)
	switch {
	case err != nil:
		return "", "its indexes could not be read: " + err.Error()
	case plan.Create != "":
		return plan.Create, strings.TrimSuffix("an index would serve it; "+plan.Note, "; ")
	}
	return "", cmp.Or(plan.Warning, plan.Note, noIndexServes)
}

const noIndexServes = "no one index serves both this order and all of these conditions; " +
	"narrow the list with an equality, sort by the field that a range tests, or see what riffle check says of it"

// seeksOf returns about how many ranges of an index a query reads: one for each value of its INs.
func seeksOf(q *connection.Query) int {
	seeks := valuesIn(q.Filter)
	for _, c := range q.Where {
		seeks += valuesIn(c)
	}
	return seeks
}

func valuesIn(p connection.Predicate) (values int) {
	var operands []connection.Predicate
	switch p := p.(type) {
	case connection.Condition:
		if p.Op == connection.In || p.Op == connection.Eq {
			return len(p.Values)
		}
	case connection.And:
		operands = p
	case connection.Or:
		operands = p
	}
	for _, operand := range operands {
		values += valuesIn(operand)
	}
	return values
}
