package mysql

import (
	sqldriver "database/sql/driver"
	"errors"
	"slices"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/fault"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

const (
	outOfSortMemory = 1038
	noSuchColumn    = 1054
	// cannotExplainView is the answer to a user who lacks SHOW VIEW.
	cannotExplainView = 1345
)

// outdated are the errors that say: no such column, table or index, and a view that is broken.
var outdated = []uint16{noSuchColumn, 1146, 1176, 1356}

// unspellable are the errors that say that text does not convert to a column's character set.
var unspellable = []uint16{1267, 1270, 1271, 3988}

// interruptions are the errors that say: the session is being ended, a deadlock, the table was rebuilt
// meanwhile, the connection was killed, and it was closed for being idle.
var interruptions = []uint16{1053, 1213, 1412, 1927, 4031}

// reasons says what is wrong, for the errors that trying again cannot mend.
var reasons = map[uint16]string{
	1146:         fault.NoTable,
	noSuchColumn: fault.NoColumn,
	// No privilege on a database, table, column or function.
	1044: fault.Denied, 1142: fault.Denied, 1143: fault.Denied, 1370: fault.Denied,
	// A syntax error, collations that do not mix, no such function, a broken view, a view whose definer is gone.
	1064: fault.BadSQL, 1267: fault.BadSQL, 1305: fault.BadSQL, 1356: fault.BadSQL, 1449: fault.BadSQL,
	// A subquery of several rows, a number out of range, text that is not JSON.
	1242: fault.BadValue, 1690: fault.BadValue, 3141: fault.BadValue,
	// Too many rows to examine, KILL QUERY, and the time limits of MariaDB and of MySQL.
	1104: fault.Stopped, 1317: fault.Stopped, 1969: fault.Stopped, 3024: fault.Stopped,

	outOfSortMemory: "the rows are too large for the database to sort; ask for fewer fields",
}

// classify says what to do about the failure of a statement with some arguments: run it again, describe
// its table anew, or tell the client what is wrong.
func classify(err error, args []connection.Value) error {
	n := number(err)
	switch {
	case errors.Is(err, driver.ErrInvalidConn), errors.Is(err, sqldriver.ErrBadConn), slices.Contains(interruptions, n):
		return sqlsource.Interrupted(err)
	case slices.Contains(unspellable, n) && slices.ContainsFunc(args, beyondASCII):
		return &connection.Error{Code: connection.BadUserInput, Message: "a value has a character that its column cannot hold; correct the argument", Cause: err}
	case slices.Contains(outdated, n):
		return sqlsource.Stale(fault.Mark(err, reasons[n]))
	}
	return fault.Mark(err, reasons[n])
}

func beyondASCII(v connection.Value) bool {
	return v.Kind() == connection.Text && strings.ContainsFunc(v.String(), func(r rune) bool { return r > 127 })
}

// number returns the number of a server's error, or 0.
func number(err error) uint16 {
	if e, ok := errors.AsType[*driver.MySQLError](err); ok {
		return e.Number
	}
	return 0
}
