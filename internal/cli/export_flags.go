package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/riffle-graphql/riffle/internal/export/batch"
	"github.com/riffle-graphql/riffle/internal/export/exportfile"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/server/config"
)

func exportCommand() *cli.Command {
	const rows, output, run = "Rows", "Output", "Run"
	return &cli.Command{
		Name: "export", Usage: "walk a connection into a file or a table, resumably", ArgsUsage: "CONNECTION",
		Description: "If an export stops, the same command resumes it. One to standard output, or with --snapshot, cannot resume.\n\n" +
			"Examples:\n  riffle export activity --fields rowId,createdAt --out feed.ndjson\n" +
			"  riffle export orders --args 'status: [PAID], orderBy: {field: CREATED_AT, direction: ASC}' --out paid.csv\n" +
			"  riffle export activity --into main.feed --follow",
		Flags: append(config.Flags(checkSettings),
			&cli.StringSliceFlag{Name: "fields", Category: rows, Usage: "the `FIELDS` to export, with commas between (default: all but relations)"},
			&cli.StringFlag{Name: "args", Category: rows, Usage: "the filter and order: the connection's `ARGUMENTS`, in GraphQL or JSON", OnlyOnce: true},
			&cli.StringFlag{Name: "claims", Category: rows, Usage: "export what a caller with these `CLAIMS`, a JSON object, may see", OnlyOnce: true},
			&cli.BoolFlag{Name: "unrestricted", Category: rows, Usage: "lift @restrict and sessions, and export every row"},
			&cli.StringFlag{Name: "out", Category: output, Usage: "write to this `FILE`, with a checkpoint beside it (default: standard output)", TakesFile: true},
			&cli.StringFlag{Name: "format", Category: output, Usage: "the `FORMAT`: ndjson or csv (default: csv for a .csv file, otherwise ndjson)"},
			&cli.StringFlag{Name: "into", Category: output, Usage: "build a read model at this `SOURCE.TABLE` in PostgreSQL"},
			&cli.BoolFlag{Name: "snapshot", Category: run, Usage: "read each source in one repeatable-read transaction"},
			&cli.BoolFlag{Name: "restart", Category: run, Usage: "drop the checkpoint, and export from the start"},
			&cli.BoolFlag{Name: "verify", Category: run, Usage: "read the sources again, and name the batches that have drifted"},
			&cli.IntFlag{Name: "batch-size", Category: run, Usage: "most `ROWS` between two checkpoints", Value: batch.DefaultSize},
			&cli.BoolFlag{Name: "follow", Category: run, Usage: "with --into, keep the read model current"},
			&cli.DurationFlag{Name: "window", Category: run, Usage: "with --follow, catch rows that commit up to this `TIME` late", Value: 30 * time.Second},
			&cli.DurationFlag{Name: "repair", Category: run, Usage: "with --follow, also compare all rows with the sources and mend them, every `TIME`", HideDefault: true},
			&cli.DurationFlag{Name: "interval", Category: run, Usage: "with --follow, the `TIME` between rounds", Value: time.Second},
		),
		Action: export,
	}
}

// exportOptions is what the flags of export ask for.
type exportOptions struct {
	request batch.Request // without the schema and the sources
	path    string
	format  exportfile.Format
	into    model.Table

	restart, verify, follow  bool
	window, interval, repair time.Duration
}

// target names the file or the table. It is empty for standard output.
func (o *exportOptions) target() string {
	if o.into.Name != "" {
		return o.into.Source + "." + o.into.Name
	}
	return o.path
}

func readExportOptions(cmd *cli.Command) (o exportOptions, err error) {
	o = exportOptions{
		path: cmd.String("out"), format: exportfile.Format(strings.ToLower(cmd.String("format"))),
		restart: cmd.Bool("restart"), verify: cmd.Bool("verify"), follow: cmd.Bool("follow"),
		window: cmd.Duration("window"), interval: cmd.Duration("interval"), repair: cmd.Duration("repair"),
		request: batch.Request{
			Fields:       strings.Fields(strings.Join(cmd.StringSlice("fields"), " ")),
			Unrestricted: cmd.Bool("unrestricted"), Snapshot: cmd.Bool("snapshot"), Whole: cmd.IsSet("into"), Size: cmd.Int("batch-size"),
		},
	}
	if o.path == "-" {
		o.path = ""
	}
	if o.format == "" {
		o.format = exportfile.NDJSON
		if strings.EqualFold(filepath.Ext(o.path), ".csv") {
			o.format = exportfile.CSV
		}
	}
	o.into.Source, o.into.Name, _ = strings.Cut(cmd.String("into"), ".")
	if o.request.Args, err = readObject(cmd, "args", `status: [PAID], filter: {since: "2024-05-01T00:00:00Z"}`); err != nil {
		return o, err
	}
	if o.request.Claims, err = readObject(cmd, "claims", `{"sub": "7"}`); err != nil {
		return o, err
	}
	return o, o.conflict(cmd)
}

func (o *exportOptions) conflict(cmd *cli.Command) error {
	for _, name := range []string{"out", "format", "fields", "args", "claims"} {
		if o.request.Whole && cmd.IsSet(name) {
			return fmt.Errorf("a read model is a table of every field of every row; leave out --%s, or --into", name)
		}
	}
	switch {
	case cmd.NArg() != 1 || strings.ContainsAny(cmd.Args().First(), ":="): // a misplaced URL may have a password
		return errors.New("name one connection, as in: riffle export orders --out orders.ndjson")
	case o.format != exportfile.NDJSON && o.format != exportfile.CSV:
		return fmt.Errorf("there is no format %q; give ndjson or csv", o.format)
	case o.request.Whole && (o.into.Name == "" || strings.ContainsAny(o.into.Source, ":/")):
		return errors.New("--into takes the name of a PostgreSQL source and a table, as in --into main.feed")
	case o.request.Size < 1:
		return fmt.Errorf("--batch-size is %d; give a size from 1 to %d", o.request.Size, batch.MaxSize)
	case o.follow && !o.request.Whole:
		return errors.New("--follow keeps a read model current; give --into SOURCE.TABLE too")
	case !o.follow && (cmd.IsSet("window") || cmd.IsSet("interval") || cmd.IsSet("repair")):
		return errors.New("--window, --interval and --repair are settings of --follow; give that too")
	case o.window < 0 || o.interval <= 0:
		return errors.New("--window cannot be negative, and --interval must be positive; give times such as 30s and 1s")
	case cmd.IsSet("repair") && o.repair <= 0:
		return errors.New("--repair must be positive; give a time such as 1h")
	case o.verify && o.target() == "":
		return errors.New("--verify needs the checkpoint of an export; give its --out or --into")
	case o.verify && (o.restart || o.follow):
		return errors.New("--verify changes nothing; leave out --restart and --follow")
	}
	return nil
}

// readObject reads a flag as a JSON object, or as GraphQL arguments with or without brackets around them.
func readObject(cmd *cli.Command, flag, example string) (object map[string]any, _ error) {
	text := strings.TrimSpace(cmd.String(flag))
	if text == "" {
		return nil, nil
	}
	if decoder := json.NewDecoder(strings.NewReader(text)); json.Valid([]byte(text)) {
		decoder.UseNumber()
		if decoder.Decode(&object) == nil {
			return object, nil
		}
	}
	if ends := text[:1] + text[len(text)-1:]; ends == "{}" || ends == "()" {
		text = text[1 : len(text)-1]
	}
	doc, err := parser.ParseQuery(&ast.Source{Input: "{f(" + text + "\n)}"})
	if err == nil && len(doc.Operations) == 1 && len(doc.Operations[0].SelectionSet) == 1 {
		field, ok := doc.Operations[0].SelectionSet[0].(*ast.Field)
		if ok && !slices.ContainsFunc(field.Arguments, func(a *ast.Argument) bool { return hasVariable(a.Value) }) {
			return bind.ArgumentsOf(field, nil), nil
		}
	}
	return nil, fmt.Errorf("cannot read --%s as JSON, or as GraphQL without variables; write it like '%s'", flag, example)
}

// hasVariable finds what the shell was meant to expand. Taken as absent, it would lift its filter.
func hasVariable(v *ast.Value) bool {
	return v.Kind == ast.Variable || slices.ContainsFunc(v.Children, func(c *ast.ChildValue) bool { return hasVariable(c.Value) })
}
