package postgres

import (
	"context"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// answer is what a statement last gave on a connection, and what its signal gave just before.
type answer struct {
	signal []connection.Value
	rows   [][]connection.Value
	// complete is true once both have been read, and changed if the signal has given something else since.
	complete, changed bool
}

// read returns the statements that fill the answer.
func (a *answer) read(st *sqlsource.Statement) []sqlsource.Statement {
	*a = answer{}
	signal := sqlsource.Statement{SQL: st.Signal, Row: func(row []connection.Value) error {
		a.signal = slices.Clone(row)
		return nil
	}}
	return []sqlsource.Statement{signal, sqlsource.Gather(&a.rows, st.SQL)}
}

// confirm appends the statement that tells whether the answer still holds. The versions of a table come one after
// the other and have the same signal, which is then sent once for both.
func (a *answer) confirm(send []sqlsource.Statement, st *sqlsource.Statement) []sqlsource.Statement {
	before := sqlsource.Discard
	if last := len(send) - 1; last >= 0 && send[last].SQL == st.Signal {
		before, send = send[last].Row, send[:last]
	}
	return append(send, sqlsource.Statement{SQL: st.Signal, Row: func(row []connection.Value) error {
		a.changed = !slices.Equal(row, a.signal)
		return before(row)
	}})
}

// answered is a statement that has a signal, with the connection's answer to it.
type answered struct {
	*sqlsource.Statement
	answer *answer
}

const answersKey = "riffle answers"

// answerTo returns the connection's answer to a statement, which may be empty.
func (s *session) answerTo(st *sqlsource.Statement) *answer {
	answers, _ := s.conn.CustomData()[answersKey].(map[string]*answer)
	if answers == nil {
		answers = map[string]*answer{}
		s.conn.CustomData()[answersKey] = answers
	}
	a := answers[st.SQL]
	if a == nil {
		a = new(answer)
		answers[st.SQL] = a
	}
	return a
}

// runWithSignals is like Run, but sends a statement's signal in its place where it can. If the signal has
// changed, as it also does after ANALYZE, the statement itself follows in a second round trip.
func (s *session) runWithSignals(ctx context.Context, id *identity, statements []sqlsource.Statement) error {
	if s.pooled || s.prepared == nil { // a signal works only as a prepared statement of one server process
		return s.Run(ctx, statements)
	}
	send := make([]sqlsource.Statement, 0, len(statements))
	signalled := make([]answered, 0, 8)
	for i := range statements {
		st := &statements[i]
		// Two names of one table have the same statement, and only one of them may fill its answer.
		repeated := slices.ContainsFunc(signalled, func(other answered) bool { return other.SQL == st.SQL })
		if st.Signal == "" || repeated {
			send = append(send, *st)
			continue
		}
		a := s.answerTo(st)
		if a.complete && s.prepared.Contains(s.keyOf(st.Signal)) {
			send = a.confirm(send, st)
		} else {
			send = append(send, a.read(st)...)
		}
		signalled = append(signalled, answered{st, a})
	}
	if err := s.Run(ctx, send); err != nil {
		return err
	}
	var again []sqlsource.Statement
	for _, st := range signalled {
		if st.answer.changed {
			again = append(again, st.answer.read(st.Statement)...)
		}
	}
	if len(again) > 0 {
		if id != nil { // its settings ended with the first transaction
			again = slices.Insert(again, 0, id.statement())
		}
		if err := s.Run(ctx, again); err != nil {
			return err
		}
	}
	for _, st := range signalled {
		st.answer.complete = true
		for _, row := range st.answer.rows {
			if err := st.Row(row); err != nil {
				return err
			}
		}
	}
	return nil
}
