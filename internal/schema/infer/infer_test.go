package infer_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/infer"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
)

var update = flag.Bool("update", false, "rewrite the expected schemas in testdata")

// inferAndCheck fails the test unless the inferred schema loads and passes its check.
func inferAndCheck(t interface {
	Context() context.Context
	Fatalf(string, ...any)
}, databases map[string]testsource.Database, options infer.Options) (string, *catalog.Catalog) {
	var described []infer.Source
	sources := map[string]connection.Source{}
	for name, db := range databases {
		described, sources[name] = append(described, infer.Source{Name: name, Describer: db}), db
	}
	sdl, err := infer.Schema(t.Context(), described, options)
	if err != nil {
		t.Fatalf("%v", err)
	}
	loaded, err := catalog.Load([]catalog.File{{Name: "schema.graphqls", Text: sdl}}, catalog.Options{})
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, sdl)
	}
	report := loaded.Check(t.Context(), sources, catalog.CheckOptions{})
	if len(report.Errors) > 0 {
		t.Fatalf("%v\nin:\n%s", report.Errors, sdl)
	}
	return sdl, loaded
}

func expect(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got); if that is right, run with -update:\n%s", path, diff)
	}
}

func create(t testing.TB, engine, script string) testsource.Database {
	t.Helper()
	db := testdb.New(t, engine)
	db.Exec(t, strings.TrimSpace(script))
	return testsource.Open(t, db)
}

// NAME.ENGINE.sql runs on one engine, and NAME.sql on all. Each gives NAME.ENGINE.graphqls.
func TestDatabases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.sql")
	if len(paths) == 0 {
		t.Fatal("no scripts in testdata")
	}
	for _, path := range paths {
		name, only, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".sql"), ".")
		for _, engine := range testdb.Engines {
			if only != "" && only != engine {
				continue
			}
			t.Run(name+"/"+engine, func(t *testing.T) {
				script, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				sdl, _ := inferAndCheck(t, map[string]testsource.Database{"main": create(t, engine, string(script))}, infer.Options{})
				expect(t, filepath.Join("testdata", name+"."+engine+".graphqls"), sdl)
			})
		}
	}
}

func TestSeveralSources(t *testing.T) {
	const users = "CREATE TABLE users (id integer PRIMARY KEY);"
	sdl, _ := inferAndCheck(t, map[string]testsource.Database{
		"shop":       create(t, "postgres", users+"CREATE TABLE orders (id integer PRIMARY KEY, user_id integer UNIQUE REFERENCES users);"),
		"billing-eu": create(t, "sqlite", users+"CREATE TABLE shop_users (id integer PRIMARY KEY);"),
	}, infer.Options{})
	expect(t, "testdata/sources.graphqls", sdl)
}

func TestNothingToServe(t *testing.T) {
	for script, want := range map[string]string{
		"PRAGMA user_version = 1":       "the sources have no tables",
		"CREATE TABLE log (rowid text)": `The table "log" of main is left out: it has no primary key`,
	} {
		_, err := infer.Schema(t.Context(), []infer.Source{{Name: "main", Describer: create(t, "sqlite", script)}}, infer.Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}

// cancelling ends the context once the tables are listed.
type cancelling struct {
	connection.Describer
	cancel func()
}

func (c cancelling) Tables(ctx context.Context) ([]*connection.Table, error) {
	defer c.cancel()
	return c.Describer.Tables(ctx)
}

func TestCancellationGivesNoHalfSchema(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	db := create(t, "sqlite", "CREATE TABLE events (id integer PRIMARY KEY, at DATETIME)")
	if sdl, err := infer.Schema(ctx, []infer.Source{{Name: "main", Describer: cancelling{db, cancel}}}, infer.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %q, %v", sdl, err)
	}
}

// manyTables gives each table a foreign key to the one before it, and one to the first.
func manyTables(n int) string {
	var script strings.Builder
	for i := range n {
		fmt.Fprintf(&script, `CREATE TABLE t%[1]d_items (id bigint PRIMARY KEY, name varchar(40) NOT NULL UNIQUE, note text, price decimal(9, 2),
			created_at date NOT NULL, owner_id bigint, previous_id bigint,
			FOREIGN KEY (owner_id) REFERENCES t0_items (id), FOREIGN KEY (previous_id) REFERENCES t%[2]d_items (id));
			CREATE INDEX t%[1]d_created ON t%[1]d_items (created_at); CREATE INDEX t%[1]d_owner ON t%[1]d_items (owner_id, created_at);`, i, max(i-1, 0))
	}
	return script.String()
}

// BenchmarkStart is what serve does with no schema, on 500 tables.
func BenchmarkStart(b *testing.B) {
	for _, engine := range testdb.Engines {
		b.Run(engine, func(b *testing.B) {
			db := testdb.New(b, engine)
			db.Exec(b, manyTables(500))
			for b.Loop() {
				inferAndCheck(b, map[string]testsource.Database{"main": testsource.Open(b, db)}, infer.Options{})
			}
		})
	}
}
