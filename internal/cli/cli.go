// Package cli is the riffle command: one file for each of its verbs.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/urfave/cli/v3"

	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/server/config"
)

// errReported ends a command that has already said what went wrong.
var errReported = errors.New("reported")

const description = `Riffle serves Relay connections over PostgreSQL, SQLite and MySQL tables and HTTP services,
alone or merged into one feed. With no command, it runs the demo.

Examples:
  riffle serve --source main=postgres://localhost/shop
  riffle init --source main=sqlite:shop.db && riffle check && riffle serve`

// Run runs a command line, whose first word is the program, and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cli.Command{
		Name: "riffle", Usage: "a GraphQL server for lists", Description: description, Version: version(),
		Writer: stdout, ErrWriter: stderr, EnableShellCompletion: true,
		ConfigureShellCompletionCommand: func(c *cli.Command) { c.Hidden = false },
		ExitErrHandler:                  func(context.Context, *cli.Command, error) {},
		Flags:                           hidden(config.Flags(demoSettings)),
		Action:                          demo,
		Commands:                        []*cli.Command{demoCommand(), serveCommand(), initCommand(), checkCommand(), explainCommand(), schemaCommand(), exportCommand(), triggersCommand()},
	}
	for _, c := range append([]*cli.Command{root}, root.Commands...) {
		c.OnUsageError = usageError
		if len(c.Arguments) == 0 && c.ArgsUsage == "" {
			c.Action = withoutArguments(c.Action)
		}
	}
	err := root.Run(ctx, args)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(stderr, "riffle:", err)
	}
	return 1
}

// hidden keeps the demo's flags, which the bare command takes too, out of the list of commands.
func hidden(flags []cli.Flag) []cli.Flag {
	for _, flag := range flags {
		switch f := flag.(type) {
		case *cli.GenericFlag:
			f.Hidden = true
		case *cli.BoolFlag:
			f.Hidden = true
		}
	}
	return flags
}

func usageError(_ context.Context, cmd *cli.Command, err error, _ bool) error {
	var given string
	remedy := "see " + cmd.FullName() + " --help"
	if _, scanned := fmt.Sscanf(err.Error(), "flag provided but not defined: -%s", &given); scanned == nil {
		var known []string
		for _, flag := range cmd.Flags {
			known = append(known, "--"+flag.Names()[0])
		}
		if cmd == cmd.Root() && (given == "source" || given == "schema") {
			known, remedy = nil, "did you mean riffle serve?"
		}
		return fmt.Errorf("there is no flag --%s here; %s", given, nearest.Or("--"+given, known, remedy))
	}
	return fmt.Errorf("%w; %s", err, remedy)
}

func withoutArguments(action cli.ActionFunc) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		switch {
		case !cmd.Args().Present():
			return action(ctx, cmd)
		case cmd != cmd.Root():
			// The argument is not shown: it may be a URL with a password.
			return fmt.Errorf("%s takes only flags, such as --source NAME=URL or --schema FILE; see %s --help", cmd.Name, cmd.FullName())
		}
		var known []string
		for _, c := range cmd.Commands {
			known = append(known, c.Name)
		}
		return fmt.Errorf("there is no such command; %s", nearest.Or(cmd.Args().First(), known, "see riffle --help"))
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
