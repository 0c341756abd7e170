package sqlite

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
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

func TestANewIndexIsNoticedWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := testdb.SQLite(t)
		db.Exec(t, "CREATE TABLE items (k TEXT PRIMARY KEY, v INTEGER) WITHOUT ROWID")
		s := New(db.SQL)
		defer s.Close()
		indexes := func() int {
			table, err := s.Table(t.Context(), "items")
			if err != nil {
				t.Fatal(err)
			}
			synctest.Wait()               // for a refresh that the call started
			return len(table.Indexes) - 1 // beside the key's
		}
		indexes()
		db.Exec(t, "CREATE INDEX by_v ON items (v)")
		early := indexes()
		time.Sleep(time.Minute + time.Second)
		indexes()
		if late := indexes(); early != 0 || late != 1 {
			t.Errorf("%d indexes at once and %d after a minute, want 0 and 1", early, late)
		}
	})
}
