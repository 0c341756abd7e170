package sqlsource

import (
	"context"
	"errors"

	"github.com/riffle-graphql/riffle/connection"
)

// Snapshot returns a source like s on the engine of a transaction, and a function that ends it, once.
func Snapshot(s *Source, e Engine, end func()) (source connection.Source, release func()) {
	// A transaction may see older definitions than the pool does, so it has a cache of its own.
	t := &snapshot{source: Source{dialect: s.dialect, engine: e, tables: s.tables.clone(), serial: true}, end: end, turn: make(chan struct{}, 1)}
	return t, t.release
}

// snapshot makes one call at a time, as a transaction needs.
type snapshot struct {
	source Source
	end    func() // nil once it has been called
	turn   chan struct{}
}

func (s *snapshot) Capabilities() (connection.Source, []connection.Capability) {
	return s, Capabilities(&s.source)
}

func (s *snapshot) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.end == nil {
		return nil, errors.New("the snapshot has been released")
	}
	return s.source.Fetch(ctx, reads)
}

func (s *snapshot) release() {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.end != nil {
		s.end()
		s.end = nil
	}
}
