package mysql

import (
	"context"
	"errors"
	"strings"

	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// maxBatch is the most bytes of statements that travel together. Escaping may double them, and they still fit
// the smallest default packet, MariaDB's 16 MiB.
const maxBatch = 2 << 20

const syntaxError = 1064

// batches reports whether several statements can go to the server as one text. An application's pool may not
// have the driver's option for that.
func (s *server) batches(f flavor) bool { return s.own && f != vitess }

// runBatch sends statements in one round trip. It returns those that are left to be run one by one, and with an
// error the one that failed comes first.
func (e engine) runBatch(ctx context.Context, f flavor, statements []sqlsource.Statement) ([]sqlsource.Statement, error) {
	if !e.batches(f) || len(statements) < 2 || sizeOf(statements) > maxBatch {
		return statements, nil
	}
	tag := newTag(ctx, f)
	texts := make([]string, len(statements))
	for i, st := range statements {
		texts[i] = tag + e.withSettings(ctx, f, st.SQL)
	}
	done, begun, err := sqlsource.QueryMany(ctx, e.on, strings.Join(texts, ";"), statements, true)
	e.stopIfCancelled(ctx, err, tag)
	// The server stops at the first failure. Alone, a statement can be given more memory, or be prepared if the
	// driver cannot put its values into the text.
	if n := number(err); !begun && (n == outOfSortMemory || n == syntaxError) {
		err = nil
	}
	if errors.Is(err, sqlsource.ErrUnanswered) { // a proxy passed on only the first
		err = nil
	}
	return statements[done:], err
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
