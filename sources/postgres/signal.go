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

// confirm returns the statement that tells whether the answer still holds.
func (a *answer) confirm(st *sqlsource.Statement) sqlsource.Statement {
	return sqlsource.Statement{SQL: st.Signal, Row: func(row []connection.Value) error {
		a.changed = !slices.Equal(row, a.signal)
		return nil
	}}
}

const answersKey = "riffle answers"

// answerTo returns the connection's answer to a statement, which may be empty.
func (s *session) answerTo(st *sqlsource.Statement) *answer {
	answers, _ := s.conn.CustomData()[answersKey].(map[string]*answer)
	if answers == nil {
		answers = map[string]*answer{}
		s.conn.CustomData()[answersKey] = answers
	}
	if answers[st.SQL] == nil {
		answers[st.SQL] = new(answer)
	}
	return answers[st.SQL]
}

// runWithSignals is like Run, but sends a statement's signal in its place where it can. If the signal has
// changed, as it also does after ANALYZE, the statement itself follows in a second round trip.
func (s *session) runWithSignals(ctx context.Context, id *identity, statements []sqlsource.Statement) error {
	if s.pooled || s.prepared == nil { // a signal works only as a prepared statement of one server process
		return s.Run(ctx, statements)
	}
	send := make([]sqlsource.Statement, 0, len(statements))
	var signalled []*sqlsource.Statement
	for i := range statements {
		st := &statements[i]
		// Two names of one table have the same statement, and only one of them may fill its answer.
		repeated := slices.ContainsFunc(signalled, func(other *sqlsource.Statement) bool { return other.SQL == st.SQL })
		if st.Signal == "" || repeated {
			send = append(send, *st)
			continue
		}
		if a := s.answerTo(st); a.complete && s.prepared.Contains(s.keyOf(st.Signal)) {
			send = append(send, a.confirm(st))
		} else {
			send = append(send, a.read(st)...)
		}
		signalled = append(signalled, st)
	}
	if err := s.Run(ctx, send); err != nil {
		return err
	}
	var again []sqlsource.Statement
	for _, st := range signalled {
		if a := s.answerTo(st); a.changed {
			again = append(again, a.read(st)...)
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
		a := s.answerTo(st)
		a.complete = true
		for _, row := range a.rows {
			if err := st.Row(row); err != nil {
				return err
			}
		}
	}
	return nil
}
