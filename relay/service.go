package relay

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/guard"
	"github.com/riffle-graphql/riffle/internal/lru"
	"github.com/riffle-graphql/riffle/internal/model"
)

// service is what both ways in share.
type service struct {
	config  Config
	catalog *catalog.Catalog
	model   *model.Schema
	keys    *connection.Keys
	guards  map[string]*guard.Source
	sources map[string]connection.Source // the same, as layouts take them
	plans   *lru.Cache[*document]
	// unchecked holds the sources that a degraded start did without, until they have passed.
	unchecked map[string]bool
	joining   sync.Mutex
	// fields says, by Type.field, which values pass through an application's code.
	fields map[string]BoundField
}

func newService(ctx context.Context, c *catalog.Catalog, config Config) (*service, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.MaxCost, config.MaxReply = cmp.Or(config.MaxCost, defaultMaxCost), cmp.Or(config.MaxReply, defaultMaxReply)
	if config.IDs == nil {
		config.IDs = globalid.Standard{}
	}
	if config.Observer == nil {
		config.Observer = logObserver{config.Logger}
	}
	keys, err := connection.NewKeys(config.CursorKeys, config.CursorTTL)
	if err != nil {
		return nil, err
	}
	s := &service{
		config: config, catalog: c, model: c.Model(), keys: keys, guards: map[string]*guard.Source{}, unchecked: map[string]bool{},
		sources: map[string]connection.Source{}, plans: lru.New[*document](cmp.Or(config.PlanCache, defaultPlanCache)),
	}
	if s.model.Public == nil {
		return nil, errors.New("the schema has mistakes; mend those that catalog.Load reported")
	}
	for _, name := range c.Sources() {
		if source := config.Sources[name]; source != nil {
			s.guards[name] = guard.New(name, source, s.timeout(name), config.Observer)
			s.sources[name] = s.guards[name]
		}
	}
	if err := s.contact(ctx); err != nil {
		return nil, err
	}
	return s, s.check(ctx, "", slices.Collect(maps.Keys(s.unchecked)))
}

func (s *service) timeout(source string) time.Duration {
	return cmp.Or(s.config.SourceTimeouts[source], s.config.SourceTimeout, defaultSourceTimeout)
}
