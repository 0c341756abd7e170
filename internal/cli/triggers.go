package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/live/changelog"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/server/config"
)

const triggersSettings = config.Schema | config.Sources

func triggersCommand() *cli.Command {
	return &cli.Command{
		Name: "triggers", Usage: "print the SQL that logs changes, for live lists and read models", ArgsUsage: "SOURCE",
		Description: "It changes nothing. Run what it prints as the tables' owner, and again when the schema gains a table or a key changes.\n\n" +
			"Examples:\n  riffle triggers main | psql -v ON_ERROR_STOP=1 shop\n  riffle triggers main --drop | sqlite3 shop.db",
		Flags: append(config.Flags(triggersSettings), applicationFlag(),
			&cli.BoolFlag{Name: "all", Usage: "log every table that the schema has in the source"},
			&cli.DurationFlag{Name: "keep", Usage: "keep entries for this `TIME`; a follower that stops for longer makes a full pass", Value: changelog.DefaultKeep},
			&cli.BoolFlag{Name: "drop", Usage: "print the SQL that removes the log and its triggers"}),
		Action: triggers,
	}
}

func triggers(ctx context.Context, cmd *cli.Command) error {
	name := cmd.Args().First()
	if cmd.NArg() != 1 || strings.ContainsAny(name, ":=") { // a misplaced URL may have a password
		return errors.New("name one source, as in: riffle triggers main")
	}
	if cmd.Duration("keep") < time.Minute {
		return errors.New("--keep is under a minute, so entries might go before they are read; give a time such as 24h")
	}
	c, err := config.Load(cmd, triggersSettings)
	if err != nil {
		return err
	}
	loaded, err := loadSchema(c, cmd.Bool(applicationName))
	if err != nil {
		return err
	}
	opened, err := openSources(ctx, c.Sources, nil)
	if err != nil {
		return err
	}
	defer opened.close()
	if opened[name] == nil {
		return fmt.Errorf("there is no source %q; %s", name, nearest.Or(name, slices.Sorted(maps.Keys(opened)), "add it with --source "+name+"=URL"))
	}
	log := changelog.Of(loaded.Model(), name, opened[name])
	if log == nil {
		return fmt.Errorf("the source %q is a service or has a session, and so can have no change log; its live lists are polled", name)
	}
	if err := (sources{name: opened[name]}).ping(ctx)[name]; err != nil {
		return err
	}
	var script string
	if cmd.Bool("drop") {
		script, err = log.Uninstall(ctx)
	} else if tables := tablesToLog(loaded.Model(), name, cmd.Bool("all")); len(tables) > 0 {
		script, err = log.Install(ctx, tables, cmd.Duration("keep"))
	} else {
		err = fmt.Errorf("no live list or read model reads the source %q; add live: true or readModel to a @paginate, or give --all", name)
	}
	if err == nil {
		_, err = io.WriteString(cmd.Root().Writer, script)
	}
	return err
}

func tablesToLog(schema *model.Schema, source string, all bool) []string {
	tables := changelog.Wanted(schema)
	if all {
		for _, t := range schema.Types {
			tables = append(tables, t.Tables...)
		}
	}
	var names []string
	for _, table := range tables {
		if table.Source == source {
			names = append(names, table.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
