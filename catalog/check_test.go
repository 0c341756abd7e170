package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
)

// service is a source that cannot describe itself.
type service struct{ connection.Source }

// probed is a service whose probe finds a fault in the table "faulty".
type probed struct{ service }

func (probed) Probe(_ context.Context, q *connection.Query) []error {
	if q.Table == "faulty" {
		return []error{errors.New("it ignores the limit")}
	}
	return nil
}

// versioned matches what differs between versions of an engine: its own messages, and MariaDB's display width.
var versioned = regexp.MustCompile(`: (ERROR: |Error \d+ |SQL logic error).*|\(11\)`)

// A case runs on each engine for which it has a script, "ENGINE.sql", after the common one, "all.sql".
func TestCheck(t *testing.T) {
	for _, c := range readCases(t, "check") {
		for _, engine := range testdb.Engines {
			script, ok := c.file(engine + ".sql")
			if !ok {
				continue
			}
			t.Run(c.name()+"/"+engine, func(t *testing.T) {
				db := testdb.New(t, engine)
				common, _ := c.file("all.sql")
				db.Exec(t, strings.TrimSpace(common+script))
				source := testsource.Open(t, db)
				loaded, err := catalog.Load(c.schema(), c.options())
				if (err != nil) != c.has("unsound") {
					t.Fatalf("Load gave %v", err)
				}
				sources := map[string]connection.Source{"main": source, "other": source, "down": source, "api": probed{service{source}}}
				options := catalog.CheckOptions{Thorough: c.has("thorough"), AllowMissingIndex: c.has("allow-missing-index"), Skip: []string{"down"}, MaxCost: 50_000}
				report := loaded.Check(t.Context(), sources, options)
				c.expect(t, engine, versioned.ReplaceAllString(show(report), ""))
				if c.has("remedies") {
					applyRemedies(t, db, loaded, report, options)
				}
			})
		}
	}
}

// applyRemedies runs each CREATE INDEX of a report, after which an index must serve every order.
func applyRemedies(t *testing.T, db *testdb.DB, loaded *catalog.Catalog, report *catalog.Report, options catalog.CheckOptions) {
	t.Helper()
	done := map[string]bool{"": true}
	for _, v := range report.Verdicts {
		if !done[v.Remedy] {
			db.Exec(t, v.Remedy)
		}
		done[v.Remedy] = true
	}
	report = loaded.Check(t.Context(), map[string]connection.Source{"main": testsource.Open(t, db)}, options)
	for _, v := range report.Verdicts {
		if v.Status != catalog.Indexed {
			t.Errorf("after the remedies: %+v", v)
		}
	}
	if len(report.Errors) > 0 {
		t.Errorf("after the remedies: %v", report.Errors)
	}
}

func show(report *catalog.Report) string {
	var out strings.Builder
	for _, p := range report.Errors {
		fmt.Fprintln(&out, "error", p)
	}
	for _, p := range report.Warnings {
		fmt.Fprintln(&out, "warning", p)
	}
	for _, v := range report.Verdicts {
		fmt.Fprintln(&out, strings.Join(strings.Fields(fmt.Sprintln(v.Status, v.Connection, v.Order, v.Filter, "on", v.Source+"."+v.Table, v.Index, v.Remedy)), " "))
	}
	return out.String()
}
