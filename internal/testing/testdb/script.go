package testdb

import (
	"strings"
	"testing"
)

// Script runs a script that is written for the engine's command-line client, as far as MySQL's DELIMITER goes.
func (db *DB) Script(t testing.TB, script string) {
	t.Helper()
	plain, rest, delimited := strings.Cut(script, "\nDELIMITER $$\n")
	db.Exec(t, plain)
	if !delimited {
		return
	}
	for statement := range strings.SplitSeq(strings.TrimSuffix(rest, "DELIMITER ;\n"), "$$") {
		if strings.TrimSpace(statement) != "" {
			db.Exec(t, statement)
		}
	}
}
