package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/server/config"
	"github.com/riffle-graphql/riffle/internal/server/httpapi"
	"github.com/riffle-graphql/riffle/internal/server/telemetry"
	"github.com/riffle-graphql/riffle/relay"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "serve a schema over its sources",
		Description: "With sources and no schema it serves what init would write, on loopback only.\n" +
			"RIFFLE_CURSOR_KEYS holds the secrets that sign cursors, and RIFFLE_JWT_SECRET the one that verifies tokens.\n\n" +
			"Examples:\n  riffle serve --source main=sqlite:shop.db\n  riffle serve --schema schema.graphqls --source main=\"$DATABASE_URL\" --listen :8080",
		Flags:  config.Flags(config.All),
		Action: serve,
	}
}

// process is what serve and demo both start with. That of explain has no telemetry and no listener.
type process struct {
	config    *config.Config
	logger    *slog.Logger
	telemetry *telemetry.Telemetry
	listener  net.Listener
	hangups   chan os.Signal
}

// start listens before any slow work, so that a busy port is the first thing to be heard of.
func start(ctx context.Context, cmd *cli.Command, c *config.Config) (p *process, stop func(), err error) {
	p = &process{config: c, logger: telemetry.NewLogger(cmd.Root().ErrWriter, c.Log)}
	if len(c.CursorKeys) == 0 && !c.HTTP.Loopback() {
		return nil, nil, errors.New("set RIFFLE_CURSOR_KEYS to listen beyond this machine, so that cursors outlive a restart; make a key with: openssl rand -base64 32")
	}
	if p.telemetry, err = telemetry.New(ctx, p.logger, version()); err != nil {
		return nil, nil, err
	}
	p.telemetry.LogSlow(c.Log.Slow)
	if p.listener, err = httpapi.Listen(c.HTTP.Listen); err != nil {
		return nil, nil, errors.Join(err, p.telemetry.Close())
	}
	if len(c.CursorKeys) == 0 {
		c.CursorKeys = []string{rand.Text() + rand.Text()}
		p.logger.Warn("RIFFLE_CURSOR_KEYS is not set, so cursors last only until this process ends")
	}
	// From here, so that a signal during a slow start-up is kept for later and does not end the process.
	p.hangups = make(chan os.Signal, 1)
	signal.Notify(p.hangups, syscall.SIGHUP)
	return p, func() {
		defer signal.Stop(p.hangups)
		_ = p.listener.Close() // serving has closed it, if it got that far
		if err := p.telemetry.Close(); err != nil {
			p.logger.Warn("cannot send the last traces", "error", err)
		}
	}, nil
}

func (p *process) relayConfig(opened sources) relay.Config {
	c, timeouts := p.config, map[string]time.Duration{}
	for _, s := range c.Sources {
		timeouts[s.Name] = s.Timeout
	}
	settings := relay.Config{
		Sources: opened, SourceTimeout: c.SourceTimeout, SourceTimeouts: timeouts,
		StartDegraded: c.StartDegraded, AllowMissingIndex: c.MissingIndex == config.Warn,
		CursorKeys: c.CursorKeys, CursorTTL: c.CursorTTL, LiveInterval: c.LiveInterval, LiveRecheck: c.LiveRecheck,
		MaxCost: c.Limits.MaxCost, MaxReply: c.Limits.MaxReply, MaxMemory: c.Limits.MaxMemory, PlanCache: c.Limits.QueryCache / 2,
		Logger: p.logger,
	}
	if p.telemetry != nil {
		settings.Observer = p.telemetry
	}
	return settings
}

// serve loads an API and serves it, and loads it again whenever that is asked for.
func (p *process) serve(ctx context.Context, opened sources, load loader, options httpapi.Options) error {
	r := &reloader{process: p, load: load, sources: opened, watcher: newWatcher(ctx, p.config, opened)}
	observer := p.newObserver()
	api, err := load(ctx, observer)
	if err != nil {
		return err
	}
	observer.publish()
	options.Config = p.config
	options.Logger = p.logger
	options.Telemetry = p.telemetry
	options.WithClaims = relay.WithClaims
	options.Ready, options.Examples = api.Ready, api.Examples
	if r.server, err = httpapi.New(ctx, api.Schema, options); err != nil {
		return err
	}
	collectLessOften(ctx)
	defer limitMemory(p.config.Limits.MaxMemory)()

	var reloading sync.WaitGroup
	defer reloading.Wait() // before the sources are closed
	untilStopped, stop := context.WithCancel(ctx)
	defer stop()
	reloading.Go(func() { r.run(untilStopped) })
	return r.server.Serve(ctx, p.listener)
}

func serve(ctx context.Context, cmd *cli.Command) error {
	c, err := config.Load(cmd, config.All)
	switch {
	case err != nil:
		return err
	case len(c.Schema)+len(c.Sources) == 0:
		return errors.New("there is nothing to serve; give --source NAME=URL, or try riffle demo")
	case len(c.Schema) == 0 && !c.HTTP.Loopback():
		return errors.New("without a schema every table is served, so only on loopback; write one with riffle init, and review it")
	}
	p, stop, err := start(ctx, cmd, c)
	if err != nil {
		return err
	}
	defer stop()
	opened, err := openSources(ctx, c.Sources, p.telemetry)
	if err != nil {
		return err
	}
	defer opened.close()
	load := func(ctx context.Context, observer *heldObserver) (httpapi.API, error) {
		return p.load(ctx, opened, observer)
	}
	return p.serve(ctx, opened, load, httpapi.Options{Hint: hintFor(c)})
}

// load reads the schema and checks it, at start-up and at each reload alike.
func (p *process) load(ctx context.Context, opened sources, observer *heldObserver) (httpapi.API, error) {
	c := p.config
	loaded, err := p.catalog(ctx, opened)
	if err != nil {
		return httpapi.API{}, err
	}
	hasSession := len(caller.SessionsOf(opened)) > 0
	if c.HTTP.Explain && !c.HTTP.Loopback() && (loaded.Model().Restricted || hasSession) {
		return httpapi.API{}, errors.New("an explanation shows the rules of who sees what, and counts rows that they hide; turn --explain off, or listen on loopback")
	}
	if loaded.Model().Restricted && !c.Auth.Enabled() {
		p.logger.Warn("the schema has @restrict, and no token can be verified; set RIFFLE_JWT_SECRET or --jwks-url")
	}
	if hasSession && !c.Auth.Enabled() {
		p.logger.Warn("a source has a session, and no token can be verified, so every caller is anonymous; set RIFFLE_JWT_SECRET or --jwks-url")
	}
	settings := p.relayConfig(opened)
	settings.Observer = observer
	schema, err := relay.NewSchema(ctx, loaded, settings)
	if err != nil {
		return httpapi.API{}, err
	}
	return httpapi.API{Schema: schema, Ready: schema.Ready, Examples: examplesFor(loaded.Model())}, nil
}

// catalog loads the schema, or infers one. Where it has mistakes, the sources may show more.
func (p *process) catalog(ctx context.Context, opened sources) (*catalog.Catalog, error) {
	c := p.config
	if len(c.Schema) == 0 {
		text, err := inferSchema(ctx, c, opened)
		if err != nil {
			return nil, err
		}
		p.logger.Info("serving an inferred schema; riffle init writes it to a file that you can edit")
		if !c.Unindexed {
			p.logger.Info(unindexedHint)
		}
		return catalog.Load([]catalog.File{{Name: "(inferred)", Text: text}}, catalog.Options{Federation: c.Federation})
	}
	if c.Unindexed {
		p.logger.Warn("--unindexed changes only an inferred schema; to write one with it, run riffle init --unindexed")
	}
	loaded, mistakes := loadSchema(c, false)
	if loaded == nil || mistakes == nil {
		return loaded, mistakes
	}
	return nil, checkAll(ctx, loaded, mistakes, opened, catalog.CheckOptions{AllowMissingIndex: c.MissingIndex == config.Warn}).Errors
}
