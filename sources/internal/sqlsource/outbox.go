package sqlsource

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
)

const (
	// maxPiece is about the most bytes of statements that are built before they are sent. It is well under
	// the smallest default packet, MariaDB's 16 MiB.
	maxPiece = 1 << 20
	// statementCopies counts a statement itself, the driver's arguments and the message that is sent.
	statementCopies = 3
)

// outbox gathers the statements of one Fetch, and sends them whenever they make a piece. So the statements of
// an ordinary Fetch go together, and those of a huge one are never all in memory.
type outbox struct {
	source     *Source
	call       *budget.Call
	statements []Statement
	bytes      int
}

// add takes the statement of a read, after sending the ones before it if there is no room beside them.
func (o *outbox) add(ctx context.Context, read *connection.Read, st Statement) error {
	size := len(st.SQL) + sizeOf(st.Args)
	if len(o.statements) > 0 && o.bytes+size > maxPiece {
		if err := o.source.engine.Run(ctx, o.statements); err != nil {
			return err
		}
		o.call.Release(o.bytes * statementCopies)
		o.statements, o.bytes = nil, 0
	}
	o.statements = append(o.statements, o.source.watch(ctx, read, st))
	o.bytes += size
	return o.call.Charge(size * statementCopies)
}

func sizeOf(values []connection.Value) (bytes int) {
	for i := range values {
		bytes += values[i].Size()
	}
	return bytes
}

// size returns the most bytes of values that one SELECT of the query has.
func (q *query) size() (bytes int) {
	if q.alternatives != nil {
		for _, one := range q.alternatives {
			bytes = max(bytes, one.size())
		}
		return bytes
	}
	if q.link != nil {
		bytes = q.link.size()
	}
	return bytes + q.selection.size()
}

func (s selection) size() (bytes int) {
	for _, t := range s.tests {
		bytes += t.value.Size() + sizeOf(t.values)
	}
	for _, f := range s.filters {
		bytes += f.size
	}
	return bytes
}

// filterSize returns the bytes of the values in a query.
func filterSize(q *connection.Query) int {
	bytes := sizeOfTests(q.Where...) + sizeOfTests(q.SQL...) + sizeOfTests(q.Filter)
	if link := q.Through; link != nil {
		bytes += sizeOfTests(link.Where...) + sizeOfTests(link.SQL...) + sizeOfTests(link.Filter)
	}
	return bytes
}

func sizeOfTests[P connection.Predicate](tests ...P) (bytes int) {
	for _, test := range tests {
		switch test := any(test).(type) {
		case connection.Condition:
			bytes += sizeOf(test.Values)
		case connection.Clause:
			bytes += sizeOf(test.Values)
		case connection.And:
			bytes += sizeOfTests(test...)
		case connection.Or:
			bytes += sizeOfTests(test...)
		case connection.Not:
			bytes += sizeOfTests(test.Operand)
		case connection.Exists:
			bytes += sizeOfTests(test.Where)
		}
	}
	return bytes
}
