package desktest

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/riffle-graphql/riffle/export"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// exportedFields are a ticket's number, and those of its fields that may have a rule.
var exportedFields = []string{"n", "customerId", "points", "status"}

func (s *server) job(c caller, args input) *export.Job {
	return &export.Job{
		Catalog: s.catalog, Sources: s.sources, Connection: "tickets", Checkpoint: filepath.Join(s.t.TempDir(), "checkpoint"),
		Args: asVariables(s.t, args), Fields: exportedFields, Claims: c.claims(), BatchSize: 5,
	}
}

func TestAnExportHasTheRowsAndValuesThatTheCallerSees(t *testing.T) {
	eachWorld(t, 1, func(t *testing.T, random *rand.Rand, p placement, w *world) {
		s := w.serve(t, p)
		for range 8 {
			c := randomCaller(random)
			v := w.seenBy(c)
			filter, passes := randomFilter(random, "Ticket", 2)
			order, descending, orderBy := randomOrder(random, p)

			got := []row{}
			must(t, s.job(c, input{"filter": filter, "orderBy": orderBy}).Run(t.Context(), func(_ context.Context, b export.Batch) error {
				var rows []row
				err := json.Unmarshal([]byte(jsonOf(t, b.Rows)), &rows)
				got = append(got, rows...)
				return err
			}))

			want := []row{}
			for _, id := range v.sorted(passing(v, v["Ticket"], passes), order, descending) {
				shown := row{"n": id}
				for _, field := range exportedFields[1:] {
					shown[field] = v.where("Ticket", "id", id)[0][field]
				}
				want = append(want, shown)
			}
			if jsonOf(t, got) != jsonOf(t, want) {
				t.Fatalf("%+v with %v by %v:\n got %v\nwant %v\nover:\n%s", c, filter, orderBy, got, want, s.schema)
			}
		}
	})
}

func TestACheckpointIsBoundToItsFilter(t *testing.T) {
	s := publicWorld(testkit.Rand(t, 1)).serve(t, placements["memory"])
	either := func(a, b string) input {
		return input{"filter": input{"or": []any{input{"status": a}, input{"not": input{"status": b}}}}}
	}
	ignore := func(context.Context, export.Batch) error { return nil }
	job := s.job(caller{}, either("open", "done"))
	must(t, job.Run(t.Context(), ignore))
	must(t, job.Run(t.Context(), ignore))

	job.Args = asVariables(t, either("done", "open"))
	if err := job.Run(t.Context(), ignore); !errors.Is(err, export.ErrNoResume) {
		t.Errorf("with another filter, got %v", err)
	}
}
