package memory_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

func open(t *testing.T, tables ...memory.Table) *memory.Source {
	t.Helper()
	source, err := memory.New(tables...)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func TestConformance(t *testing.T) {
	if err := sourcetest.Check(t.Context(), open(t, sourcetest.Tables()...)); err != nil {
		t.Fatal(err)
	}
}

var numbers = memory.Table{Name: "numbers", Columns: []connection.ColumnInfo{{Name: "n", Kind: connection.Int}}, PrimaryKey: []string{"n"}}

func row(n int) []connection.Value { return []connection.Value{connection.IntValue(int64(n))} }

func count(t *testing.T, source *memory.Source) int {
	q := &connection.Query{Table: "numbers", Order: []connection.Key{{Column: connection.Column{Name: "n"}}}}
	answers, err := source.Fetch(t.Context(), []connection.Read{{Query: q, Limit: 1000}})
	if err != nil {
		t.Error(err)
		return 0
	}
	return answers[0].Len
}

func TestWritesAreAtomicBesideReads(t *testing.T) {
	source := open(t, numbers)
	var group sync.WaitGroup
	group.Go(func() {
		for range 200 {
			err := source.Insert("numbers", row(1), row(2))
			if n, _ := source.Delete("numbers", func([]connection.Value) bool { return true }); err != nil || n != 2 {
				t.Errorf("deleted %d rows after an insert that gave %v", n, err)
			}
		}
	})
	for range 200 {
		if count(t, source) == 1 {
			t.Error("a read saw half of a write")
		}
	}
	group.Wait()
}

func TestABadRowAddsNothing(t *testing.T) {
	source := open(t, numbers)
	for want, bad := range map[string][]connection.Value{
		"same primary key":     row(1),
		"0 values for 1":       {},
		"not Nullable":         {{}},
		"int values, not text": {connection.TextValue("1")},
	} {
		if err := source.Insert("numbers", row(1), bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if n := count(t, source); n != 0 {
		t.Errorf("%d rows were added", n)
	}
}

func TestDescribe(t *testing.T) {
	var d connection.Describer = open(t, sourcetest.Tables()...)
	ctx := t.Context()
	if tables, _ := d.Tables(ctx); len(tables) != 4 || tables[2].Name != "kit_lines" || len(tables[2].Indexes[0].Keys) != 2 {
		t.Errorf("got the tables %+v", tables)
	}
	if _, err := d.Table(ctx, "none"); !errors.Is(err, connection.ErrNoTable) {
		t.Errorf("an unknown table gave %v", err)
	}
	if _, err := d.Column(ctx, "kit_items", connection.Column{Name: "none"}); !errors.Is(err, connection.ErrNoColumn) {
		t.Errorf("an unknown column gave %v", err)
	}
	if info, _ := d.Column(ctx, "kit_items", connection.Column{Name: "doc", Path: "size", Kind: connection.Int}); info.Kind != connection.Int {
		t.Errorf("a path gave %+v", info)
	}
	q := &connection.Query{Table: "kit_items", Order: []connection.Key{{Column: connection.Column{Name: "name"}}}}
	if plan, _ := d.Explain(ctx, q); plan.Keys != 1 || !plan.Front || plan.Index == "" {
		t.Errorf("got the plan %+v", plan)
	}
	q.SQL = []connection.Clause{{Text: []string{"true"}}}
	if _, err := d.Explain(ctx, q); err == nil {
		t.Error("SQL was accepted")
	}
}
