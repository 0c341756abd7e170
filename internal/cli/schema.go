package cli

import (
	"context"
	"io"

	"github.com/urfave/cli/v3"

	"github.com/riffle-graphql/riffle/internal/server/config"
)

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name: "schema", Usage: "print the public schema, for clients and their tools",
		Description: "It needs no source.\n\nExamples:\n  riffle schema > public.graphql\n  riffle schema --application --schema graph/",
		Flags:       append(config.Flags(config.Schema), applicationFlag()),
		Action: func(_ context.Context, cmd *cli.Command) error {
			c, err := config.Load(cmd, config.Schema)
			if err != nil {
				return err
			}
			loaded, err := loadSchema(c, cmd.Bool(applicationName))
			if err == nil {
				_, err = io.WriteString(cmd.Root().Writer, loaded.SDL())
			}
			return err
		},
	}
}
