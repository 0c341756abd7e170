package cli

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/urfave/cli/v3"

	activity "github.com/riffle-graphql/riffle/internal/demo"
	"github.com/riffle-graphql/riffle/internal/server/config"
	"github.com/riffle-graphql/riffle/internal/server/httpapi"
)

const demoSettings = config.Cursors | config.Queries | config.Server | config.Logging | config.Demo

func demoCommand() *cli.Command {
	return &cli.Command{
		Name: "demo", Usage: "serve the built-in activity API, with GraphiQL (the default)",
		Description: "Its orders, refunds and disputes are made up, and live in three SQLite databases in memory.\n\n" +
			"Example:\n  riffle demo --listen 127.0.0.1:4000",
		Flags:  config.Flags(demoSettings),
		Action: demo,
	}
}

func demo(ctx context.Context, cmd *cli.Command) error {
	c, err := config.Load(cmd, demoSettings)
	if err != nil {
		return err
	}
	p, stop, err := start(ctx, cmd, c)
	if err != nil {
		return err
	}
	defer stop()
	app, err := activity.Start(ctx, p.relayConfig(nil))
	if err != nil {
		return err
	}
	defer app.Close()
	// The schema is built in, so a reload reads only the allowed operations again.
	load := func(context.Context, *heldObserver) (httpapi.API, error) {
		return httpapi.API{Schema: app.Schema, Ready: app.Riffle.Ready, Examples: activity.Examples()}, nil
	}
	return p.serve(ctx, nil, load, httpapi.Options{Extensions: []graphql.HandlerExtension{app.Riffle}})
}
