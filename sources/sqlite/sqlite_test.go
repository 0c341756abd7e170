package sqlite

import (
	"fmt"
	"sync"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testdb"
	"github.com/riffle-graphql/riffle/sources/internal/golden"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// The tests that all SQL sources share are in ../internal/sqltest.

func TestStatements(t *testing.T) {
	db := testdb.SQLite(t)
	golden.Check(t, db, dialect, engine{db.SQL})
}

func TestStatementsCanBeEvictedWhileInUse(t *testing.T) {
	p := &prepared{db: testdb.SQLite(t).SQL}
	defer p.close()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for n := range int64(3 * maxPrepared) {
				if rows, err := sqlsource.All(t.Context(), engine{p}, fmt.Sprint("SELECT ", n)); err != nil || rows[0][0].Int() != n {
					t.Errorf("SELECT %d gave %v, %v", n, rows, err)
				}
			}
		})
	}
	if group.Wait(); len(p.statements) != maxPrepared {
		t.Errorf("%d statements are kept", len(p.statements))
	}
}
