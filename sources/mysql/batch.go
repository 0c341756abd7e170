package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// maxBatch is the most bytes of statements that travel together. Escaping may double them, and they still fit
// the smallest default packet, MariaDB's 16 MiB.
const maxBatch = 2 << 20

const syntaxError = 1064

// errApart refuses a statement that might find its variable in another session than the one that set it.
var errApart = errors.New("statements that share a variable could not be sent together")

func setsVariable(st sqlsource.Statement) bool { return st.SetsVariable }
func usesVariable(st sqlsource.Statement) bool { return st.UsesVariable }

// batches reports whether several statements can go to the server as one text. An application's pool may not
// have the driver's option for that.
func (s *server) batches(f flavor) bool { return s.own && f != vitess }

// Batches implements [sqlsource.Batcher]. The flavor is known from the first statement on.
func (s *server) Batches() bool { return s.batches(flavor(s.known.Load())) }

// runBatch sends statements in one round trip. It returns those that are left to be run one by one, and with an
// error the one that failed comes first.
func (e engine) runBatch(ctx context.Context, f flavor, statements []sqlsource.Statement) (left []sqlsource.Statement, err error) {
	if use := slices.IndexFunc(statements, usesVariable); use >= 0 && !slices.ContainsFunc(statements[:use], setsVariable) {
		return statements, errApart
	}
	var done int
	var begun bool
	switch {
	case !e.batches(f) || len(statements) < 2 || sizeOf(statements) > maxBatch:
	case e.prepares(f, statements):
		done, begun, err = e.sendPrepared(ctx, statements)
	default:
		done, begun, err = e.send(ctx, f, statements)
	}
	left = statements[done:]
	// The server stops at the first failure. Alone, a statement goes as text, can be given more memory, and is prepared
	// by the driver if that cannot put its values into the text.
	if n := number(err); !begun && (n == outOfSortMemory || n == syntaxError || slices.Contains(cannotPrepare, n)) {
		err = nil
	}
	if errors.Is(err, sqlsource.ErrUnanswered) { // a proxy passed on only the first
		err = nil
	}
	if err == nil && slices.ContainsFunc(left, usesVariable) {
		err = errApart
	}
	return left, err
}

// send runs statements as one text. Its results are those of [sqlsource.QueryMany].
func (e engine) send(ctx context.Context, f flavor, statements []sqlsource.Statement) (done int, begun bool, err error) {
	tag := newTag(ctx, f)
	var b batch
	for _, st := range statements {
		b.add(st.Args, tag, e.withSettings(ctx, f, st.SQL))
	}
	done, begun, err = b.query(ctx, e.on, statements)
	e.stopIfCancelled(ctx, err, tag)
	return done, begun, err
}

// batch is several statements as one text, and all of their arguments.
type batch struct {
	parts []string
	args  []connection.Value
}

// add appends a statement, whose SQL comes in parts.
func (b *batch) add(args []connection.Value, sql ...string) {
	if len(b.parts) > 0 {
		b.parts = append(b.parts, ";")
	}
	b.parts = append(b.parts, sql...)
	b.args = append(b.args, args...)
}

// query gives each result to one of the statements. PREPARE and DEALLOCATE have none.
func (b *batch) query(ctx context.Context, on sqlsource.Querier, statements []sqlsource.Statement) (done int, begun bool, err error) {
	return sqlsource.QueryMany(ctx, on, strings.Join(b.parts, ""), b.args, statements, true)
}

func sizeOf(statements []sqlsource.Statement) (bytes int) {
	for _, st := range statements {
		bytes += len(st.SQL)
		for _, arg := range st.Args {
			bytes += arg.Size()
		}
	}
	return bytes
}
