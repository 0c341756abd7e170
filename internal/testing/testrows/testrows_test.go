package testrows_test

import (
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

func TestEveryEngineKeepsTheKitsValuesApart(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			db := testdb.New(t, engine)
			testrows.Load(t, db, sourcetest.Tables()...)
			var got [4]int
			err := db.SQL.QueryRow("SELECT count(DISTINCT id), count(DISTINCT name), count(DISTINCT made_at), count(DISTINCT digest) FROM kit_items").
				Scan(&got[0], &got[1], &got[2], &got[3])
			if want := [4]int{51, 15, 5, 4}; err != nil || got != want {
				t.Errorf("got %v, %v; want %v", got, err, want)
			}
		})
	}
}
