package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/server/config"
)

const checkSettings = config.Schema | config.Sources | config.Indexes

func checkCommand() *cli.Command {
	return &cli.Command{
		Name: "check", Usage: "check the schema, its sources and their indexes",
		Description: "It exits with 1 if the schema cannot be served, and with 0 if there are only warnings.\n\n" +
			"Examples:\n  riffle check\n  riffle check --json --schema schema.graphqls --source main=postgres://localhost/shop",
		Flags: append(config.Flags(checkSettings|config.Cost), applicationFlag(),
			&cli.BoolFlag{Name: "all", Usage: "print every order and every warning, however many"},
			&cli.BoolFlag{Name: "json", Usage: "print the whole report as JSON"}),
		Action: check,
	}
}

func check(ctx context.Context, cmd *cli.Command) error {
	report, err := examine(ctx, cmd)
	if err != nil {
		report = &catalog.Report{Errors: problemsOf(err), Warnings: catalog.Problems{}, Verdicts: []catalog.Verdict{}}
	}
	if out := cmd.Root().Writer; cmd.Bool("json") {
		err = printJSON(out, report)
	} else {
		err = printReport(out, report, cmd.Bool("all"))
	}
	if err == nil && len(report.Errors) > 0 {
		return errReported
	}
	return err
}

func examine(ctx context.Context, cmd *cli.Command) (*catalog.Report, error) {
	c, err := config.Load(cmd, checkSettings|config.Cost)
	if err != nil {
		return nil, err
	}
	loaded, mistakes := loadSchema(c, cmd.Bool(applicationName))
	if loaded == nil {
		return nil, mistakes
	}
	opened, err := openSources(ctx, c.Sources, nil)
	if err != nil {
		return nil, errors.Join(mistakes, err)
	}
	defer opened.close()
	options := catalog.CheckOptions{AllowMissingIndex: c.MissingIndex == config.Warn, Thorough: true, MaxCost: c.Limits.MaxCost}
	return checkAll(ctx, loaded, mistakes, opened, options), nil
}

// checkAll reports at once the schema's own mistakes, the sources that are down, and what the others show.
func checkAll(ctx context.Context, loaded *catalog.Catalog, mistakes error, opened sources, options catalog.CheckOptions) *catalog.Report {
	problems, down := problemsOf(mistakes), opened.ping(ctx)
	options.Skip = slices.Sorted(maps.Keys(down))
	for _, name := range options.Skip {
		problems = append(problems, problemsOf(down[name])...)
	}
	report := loaded.Check(ctx, opened, options)
	report.Errors = append(report.Errors, problems...)
	slices.SortStableFunc(report.Errors, func(a, b catalog.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return report
}

func problemsOf(err error) (problems catalog.Problems) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			problems = append(problems, problemsOf(err)...)
		}
		return problems
	}
	if problems, ok := errors.AsType[catalog.Problems](err); ok || err == nil {
		return problems
	}
	return catalog.Problems{{Message: err.Error()}}
}
