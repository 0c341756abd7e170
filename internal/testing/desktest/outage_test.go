package desktest

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// failing is a source that can be turned off.
type failing struct {
	connection.Source
	down atomic.Bool
}

func (f *failing) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	if f.down.Load() {
		return nil, errors.New("down")
	}
	return f.Source.Fetch(ctx, reads)
}

// With no labels to go by, "has no label" would pass every ticket.
func TestAFilterOnASourceThatIsDownFailsEvenAPartialPage(t *testing.T) {
	w, p := publicWorld(testkit.Rand(t, 1)), allIn("sqlite")
	p["Label"] = []string{"memory"}
	sources := w.open(t, p)
	labels := &failing{Source: sources["memory"]}
	sources["memory"] = labels
	s := serve(t, w.schema(p), sources)

	const query = `{ tickets(filter: {none_labels: {}}, allowPartial: true) { nodes { id } } }`
	s.data(caller{}, query, nil)
	labels.down.Store(true)
	reply := s.run(caller{}, query, nil)
	if len(reply.Errors) != 1 || reply.Errors[0].Extensions["code"] != string(connection.SourceUnavailable) {
		t.Errorf("got %s, %v", reply.Data, reply.Errors)
	}
}
