package export_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/export"
)

func TestAReplayedBatchKeepsItsStretch(t *testing.T) {
	schema, source := notes(10, 20, 30, 40, 50, 60)
	job := export.Job{
		Catalog: schema, Sources: map[string]connection.Source{"main": source},
		Connection: "notes", Checkpoint: filepath.Join(t.TempDir(), "checkpoint"), BatchSize: 2,
	}
	var got []string
	crash := errors.New("crash")
	apply := func(_ context.Context, b export.Batch) error {
		rows, err := json.Marshal(b.Rows)
		if got = append(got, fmt.Sprintf("%d %t %s", b.Number, b.Replay, rows)); b.Number == 2 && !b.Replay {
			return crash
		}
		return err
	}
	if err := job.Run(t.Context(), apply); !errors.Is(err, crash) {
		t.Fatal(err)
	}
	_, err := source.Delete("notes", func(row []connection.Value) bool { return row[0].Int() == 30 })
	err = errors.Join(err, source.Insert("notes", []connection.Value{connection.IntValue(15)}, []connection.Value{connection.IntValue(70)}))
	if err = errors.Join(err, job.Run(t.Context(), apply), job.Run(t.Context(), apply)); err != nil {
		t.Fatal(err)
	}
	want := []string{`1 false [{"id":10},{"id":20}]`, `2 false [{"id":30},{"id":40}]`, `2 true [{"id":40}]`, `3 false [{"id":50},{"id":60}]`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	drifted, err := job.Verify(t.Context())
	if diff := cmp.Diff([]export.Drift{{Batch: 1, Was: 2, Now: 3}}, drifted); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if job.Fields = []string{"__typename"}; !errors.Is(job.Run(t.Context(), apply), export.ErrNoResume) {
		t.Error("a job with other fields took the checkpoint")
	}
}
