package testdb

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// StatementLog is PostgreSQL's own record of the statements that ran in a database.
type StatementLog struct {
	db     *DB
	offset int
}

// An entry goes on over the lines that start with a tab.
var loggedStatement = regexp.MustCompile(`(?m)^(\w+)\|(.*?)\|LOG:  (?:statement|execute [^:]*): (.*(?:\n\t.*)*)`)

// LogStatements records the statements of the sessions that start from now on, so call it before
// opening a source. It leaves out those of [DB.SQL], and pgx's pings.
func (db *DB) LogStatements(t testing.TB) *StatementLog {
	t.Helper()
	db.needPostgres(t)
	db.Exec(t, "ALTER DATABASE "+db.Name+" SET log_statement = 'all'")
	log := &StatementLog{db: db}
	log.Take(t)
	return log
}

// Take returns the statements that have run since the last call.
func (l *StatementLog) Take(t testing.TB) []string {
	t.Helper()
	text, err := os.ReadFile(l.db.server.path("log"))
	must(t, err)
	var statements []string
	for _, entry := range loggedStatement.FindAllStringSubmatch(string(text[l.offset:]), -1) {
		if entry[1] == l.db.Name && entry[2] != ownSessions && entry[3] != "-- ping" {
			statements = append(statements, strings.ReplaceAll(entry[3], "\n\t", "\n"))
		}
	}
	l.offset = len(text)
	return statements
}
