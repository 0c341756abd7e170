package relay_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/relay"
)

func (s *spy) Ping(context.Context) error {
	if s.down.Load() {
		return errors.New("no route")
	}
	return nil
}

func TestStartingWithoutASource(t *testing.T) {
	c, err := catalog.Load(testapp.Standalone, catalog.Options{})
	check(t, err)
	s, config := setup{}.start(t)
	s.far.down.Store(true)
	if _, err := relay.NewSchema(t.Context(), c, config); err == nil || !strings.Contains(err.Error(), `cannot reach the source "far"`) {
		t.Errorf("a strict start gives %v", err)
	}

	config.StartDegraded = true
	schema, err := relay.NewSchema(t.Context(), c, config)
	check(t, err)
	check(t, schema.Ready(t.Context()))
	s.Executor = newExecutor(schema)
	equal(t, s.ask(t, `{ feed(allowPartial: true) { missingSources } }`).at(t, "feed.missingSources"), "far")

	s.main.down.Store(true)
	if known, ok := errors.AsType[*connection.Error](schema.Ready(t.Context())); !ok || fmt.Sprint(known.Sources) != "[far main]" {
		t.Errorf("with no source, Ready gives %v", known)
	}
}
