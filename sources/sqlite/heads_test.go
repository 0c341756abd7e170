package sqlite

import (
	"context"
	"fmt"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// meddler changes rows between the two steps of a read of a long list.
type meddler struct {
	sqlsource.Engine
	afterHeads func()
}

func (m *meddler) Run(ctx context.Context, statements []sqlsource.Statement) error {
	err := m.Engine.Run(ctx, statements)
	if len(statements) > 5 {
		m.afterHeads()
	}
	return err
}

func TestAPageSkipsNoRowWhenItsHeadsAreDeleted(t *testing.T) {
	// Author i has the posts i and 1000 + i. Without their heads, the first authors still have a page of rows.
	for times, want := range map[int]string{1: "[4 5 6]", 99: "[10 11 12]"} {
		db := testdb.SQLite(t)
		db.Exec(t, `CREATE TABLE posts (id integer PRIMARY KEY, author integer NOT NULL); CREATE INDEX by_author ON posts (author, id);
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
			INSERT INTO posts SELECT i, i FROM n UNION ALL SELECT 1000 + i, i FROM n`)
		source := sqlsource.New(dialect, &meddler{engine{db.SQL}, func() {
			if times > 0 {
				db.Exec(t, "DELETE FROM posts WHERE id IN (SELECT id FROM posts ORDER BY id LIMIT 3)")
			}
			times--
		}})
		authors := connection.Condition{Column: connection.Column{Name: "author"}, Op: connection.In}
		for i := range int64(200) {
			authors.Values = append(authors.Values, connection.IntValue(i+1))
		}
		q := &connection.Query{Table: "posts", Order: []connection.Key{{Column: connection.Column{Name: "id"}}}, Filter: authors}
		rows, err := source.Fetch(t.Context(), []connection.Read{{Query: q, Limit: 3}})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(rows[0].Cells); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
