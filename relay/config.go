package relay

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/live/wake"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/guard"
	"github.com/riffle-graphql/riffle/internal/query/plan"
)

const (
	defaultSourceTimeout = 2 * time.Second
	defaultLiveRecheck   = 30 * time.Second
	defaultLiveInterval  = time.Second
	defaultMaxCost       = 50_000
	defaultMaxReply      = 32 << 20
	defaultPlanCache     = 16 << 20
)

// Config says where rows come from, and within what limits. Only Sources and CursorKeys are required.
type Config struct {
	// Sources holds each source that @rows names.
	Sources map[string]connection.Source
	// SourceTimeout bounds each call to a source, unless SourceTimeouts has one for its name. The default is 2 s.
	SourceTimeout  time.Duration
	SourceTimeouts map[string]time.Duration
	// StartDegraded starts without the sources that cannot be reached, and checks each before its first use.
	StartDegraded bool
	// AllowMissingIndex makes an order that no index serves a warning.
	AllowMissingIndex bool

	// LiveInterval is how often the page of a live list is read again. The default is 1 s.
	LiveInterval time.Duration
	// LiveRecheck takes its place for a page whose tables all have the triggers of the change log. The default is 30 s.
	LiveRecheck time.Duration

	// CursorKeys are secrets of 32 characters or more. The first signs, and all verify.
	CursorKeys []string
	// CursorTTL, if set, makes cursors expire after between one and two times that.
	CursorTTL time.Duration
	// IDs encodes global IDs. The default is [globalid.Standard].
	IDs globalid.Codec

	// MaxCost bounds the rows of a request: page sizes, multiplied down and summed across. The default is 50,000.
	MaxCost int
	// MaxReply bounds the bytes of JSON that Riffle writes itself for a request. The default is 32 MiB.
	MaxReply int
	// MaxMemory is the resident size, in bytes, that Riffle's work should keep the process under. One request
	// may hold a fifth of it, and all together two fifths; the excess waits or is shed. Each Schema and Extension
	// counts apart, and neither sets Go's own limit, GOMEMLIMIT. The default is 512 MiB, or 16 times MaxReply
	// if that is more.
	MaxMemory int
	// PlanCache is about how many bytes may hold the plans of documents. The default is 16 MiB.
	PlanCache int

	// Logger gets warnings about the schema, and the causes that errors keep from clients.
	Logger *slog.Logger
	// Observer, if set, is told of pages and sources, and logs their failures in place of Logger.
	Observer Observer
}

// start fills in the defaults, contacts the sources, and checks a schema against them.
func (c Config) start(ctx context.Context, schema *catalog.Catalog, goFields map[string]plan.GoField) (*execute.Service, error) {
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.IDs == nil {
		c.IDs = globalid.Standard{}
	}
	if c.Observer == nil {
		c.Observer = logObserver{c.Logger}
	}
	keys, err := connection.NewKeys(c.CursorKeys, c.CursorTTL)
	if err != nil {
		return nil, err
	}
	return execute.New(ctx, schema, execute.Config{
		Sources: c.Sources,
		Guard: guard.Options{
			Timeout:       cmp.Or(c.SourceTimeout, defaultSourceTimeout),
			Timeouts:      c.SourceTimeouts,
			StartDegraded: c.StartDegraded,
			Logger:        c.Logger,
			Observer:      c.Observer,
		},
		AllowMissingIndex: c.AllowMissingIndex,
		Keys:              keys,
		IDs:               c.IDs,
		MaxCost:           cmp.Or(c.MaxCost, defaultMaxCost),
		MaxReply:          cmp.Or(c.MaxReply, defaultMaxReply),
		MaxMemory:         cmp.Or(c.MaxMemory, budget.DefaultMemory(c.MaxReply)),
		PlanCache:         cmp.Or(c.PlanCache, defaultPlanCache),
		Logger:            c.Logger,
		Observer:          c.Observer,
		GoFields:          goFields,
	})
}

func (c Config) newHub(service *execute.Service) *live.Hub {
	recheck := cmp.Or(max(c.LiveRecheck, 0), defaultLiveRecheck)
	return live.NewHub(service, live.Options{
		Interval: cmp.Or(max(c.LiveInterval, 0), defaultLiveInterval),
		Watcher:  wake.New(service.Model, c.Sources, recheck, cmp.Or(c.Logger, slog.Default())),
	})
}

// Observer turns what happens into metrics and traces. It must be safe for concurrent use.
type Observer interface {
	// Fetch is called before each call to a source, and its function afterwards.
	Fetch(ctx context.Context, source string) (context.Context, func(rows int, err error))
	// Page is called for each page of a connection, which is named as Type.field.
	Page(ctx context.Context, connection string, took time.Duration, served int, partial bool, err error)
	// Breaker is called when the circuit breaker of a source opens or closes.
	Breaker(source string, open bool)
}

// logObserver logs what clients are not told.
type logObserver struct{ logger *slog.Logger }

func (o logObserver) Fetch(ctx context.Context, source string) (context.Context, func(int, error)) {
	return ctx, func(_ int, err error) {
		if known, ok := errors.AsType[*connection.Error](err); ok && known.Code == connection.BadUserInput {
			return
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			o.logger.WarnContext(ctx, "fetch failed", "source", source, "error", err)
		}
	}
}

func (logObserver) Page(context.Context, string, time.Duration, int, bool, error) {}

func (o logObserver) Breaker(source string, open bool) {
	o.logger.Warn("circuit breaker changed", "source", source, "open", open)
}

// WithClaims returns a context for a caller who has been verified to have these claims. A claim is a string,
// a number, a Boolean, a slice of those, or a map of more claims.
func WithClaims(ctx context.Context, claims map[string]any) context.Context {
	return execute.WithClaims(ctx, claims)
}
