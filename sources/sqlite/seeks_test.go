package sqlite

import (
	"context"
	"fmt"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// counter keeps the number of statements in the latest run.
type counter struct {
	sqlsource.Engine
	statements int
}

func (c *counter) Run(ctx context.Context, statements []sqlsource.Statement) error {
	c.statements = len(statements)
	return c.Engine.Run(ctx, statements)
}

func TestShortSeeksShareAStatement(t *testing.T) {
	db := testdb.SQLite(t)
	db.Exec(t, `CREATE TABLE posts (id integer PRIMARY KEY, author integer NOT NULL, score integer NOT NULL);
		CREATE INDEX by_author ON posts (author, id);
		WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99) INSERT INTO posts SELECT i, i % 20, 1 FROM n; ANALYZE`)
	counted := &counter{Engine: engine{db.SQL}}
	source := sqlsource.New(dialect, counted)
	scored := []connection.Condition{{Column: connection.Column{Name: "score"}, Op: connection.Gt, Values: []connection.Value{connection.IntValue(0)}}}
	// A filter may pass over any number of rows, so each of its reads must stay open to an interrupt.
	for statements, where := range map[int][]connection.Condition{3: nil, 20: scored} {
		newest := connection.Key{Column: connection.Column{Name: "id"}, Direction: connection.Direction{Descending: true}}
		q := &connection.Query{Table: "posts", Order: []connection.Key{newest}, Match: []connection.Column{{Name: "author"}}, Where: where}
		var reads []connection.Read
		for author := range int64(20) {
			reads = append(reads, connection.Read{Query: q, Equal: []connection.Value{connection.IntValue(author)}, Limit: 3})
		}
		rows, err := source.Fetch(t.Context(), reads)
		if err != nil {
			t.Fatal(err)
		}
		for author, page := range rows {
			if got, want := fmt.Sprint(page.Cells), fmt.Sprint([]int{80 + author, 60 + author, 40 + author}); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		if got := counted.statements - 1; got != statements { // the last checks the table's definition
			t.Errorf("%d statements, want %d", got, statements)
		}
	}
}
