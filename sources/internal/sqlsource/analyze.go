package sqlsource

import (
	"context"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/explain"
)

// Analyzer is an [Engine] that can say what a statement costs.
type Analyzer interface {
	// Analyze runs a statement to measure it. It changes only the statement's SQL and what takes its rows, so
	// that it runs with the same rights as the read did.
	Analyze(ctx context.Context, st Statement) (explain.Analysis, error)
}

// watchReads prepares for one try at some reads, if their call is being watched.
func (s *Source) watchReads(ctx context.Context, reads []connection.Read) error {
	call := explain.CallOf(ctx)
	if call == nil {
		return nil
	}
	call.Restart()
	if !call.IsRecorded() {
		return nil
	}
	// Whoever asks for an explanation may just have added an index. Some versions would not show that.
	names := slices.DeleteFunc(tableNames(reads), func(name string) bool {
		t, ok := s.tables.get(name)
		return !ok || t.versions.Unique == nil
	})
	return s.renewTables(ctx, names)
}

// watch notes the statement of a read, if its call is being watched. It returns the statement to run.
func (s *Source) watch(ctx context.Context, read *connection.Read, st Statement) Statement {
	call := explain.CallOf(ctx)
	if call == nil {
		return st
	}
	if !call.IsRecorded() {
		call.Log(st.SQL)
		return st
	}
	run := &explain.Run{Query: read.Query, Limit: read.Limit, SQL: st.SQL, Describer: s}
	for _, arg := range st.Args {
		run.Size += len(arg.Pack(nil))
	}
	if analyzer, ok := s.engine.(Analyzer); ok {
		again := st
		again.Row = Discard
		run.Analyze = func(ctx context.Context) (explain.Analysis, error) { return analyzer.Analyze(ctx, again) }
	}
	call.Add(run)
	deliver := st.Row
	st.Row = func(row []connection.Value) error {
		run.Returned++
		if read.CountOnly {
			run.Matched += int(row[0].Int())
		} else {
			run.Matched++
		}
		return deliver(row)
	}
	return st
}

// Rephrased runs other SQL in the place of a statement's own, with its arguments, and returns all of the rows.
func Rephrased(ctx context.Context, r Runner, st Statement, sql string) ([][]connection.Value, error) {
	var rows [][]connection.Value
	st.SQL, st.Binary, st.Row = sql, nil, Gather(&rows, sql).Row
	err := r.Run(ctx, []Statement{st})
	return rows, err
}
