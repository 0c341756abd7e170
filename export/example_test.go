package export_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/export"
	"github.com/riffle-graphql/riffle/sources/memory"
)

// notes returns a schema, and a source with a note for each number.
func notes(numbers ...int64) (*catalog.Catalog, *memory.Source) {
	schema, err := catalog.Load([]catalog.File{{Name: "notes.graphqls", Text: `
		type Query { notes: NoteConnection! @paginate }
		type Note @rows(source: "main", table: "notes") { id: Int! }`}}, catalog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	table := memory.Table{Name: "notes", Columns: []connection.ColumnInfo{{Name: "id", Kind: connection.Int}}, PrimaryKey: []string{"id"}}
	for _, n := range numbers {
		table.Rows = append(table.Rows, []connection.Value{connection.IntValue(n)})
	}
	source, err := memory.New(table)
	if err != nil {
		log.Fatal(err)
	}
	return schema, source
}

// A backfill that fails in its second batch, and is run again.
func ExampleJob_Run() {
	schema, source := notes(1, 2, 3, 4, 5)
	dir, _ := os.MkdirTemp("", "backfill")
	defer os.RemoveAll(dir)
	job := export.Job{
		Catalog: schema, Sources: map[string]connection.Source{"main": source},
		Connection: "notes", Checkpoint: filepath.Join(dir, "notes.checkpoint"), BatchSize: 2,
	}
	backfill := func(_ context.Context, b export.Batch) error {
		if b.Number == 2 && !b.Replay {
			return errors.New("the search index is down")
		}
		for _, row := range b.Rows {
			id, err := row.Value("id")
			if err != nil {
				return err
			}
			fmt.Println("batch", b.Number, "has", row.Type(), id.Int())
		}
		return nil
	}
	fmt.Println(job.Run(context.Background(), backfill))
	fmt.Println(job.Run(context.Background(), backfill))
	// Output:
	// batch 1 has Note 1
	// batch 1 has Note 2
	// the search index is down
	// batch 2 has Note 3
	// batch 2 has Note 4
	// batch 3 has Note 5
	// <nil>
}
