package cli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v3"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/internal/query/explain"
	"github.com/riffle-graphql/riffle/internal/server/config"
	"github.com/riffle-graphql/riffle/internal/server/documents"
	"github.com/riffle-graphql/riffle/internal/server/telemetry"
	"github.com/riffle-graphql/riffle/relay"
)

const explainSettings = config.Schema | config.Sources | config.Cursors | config.Queries | config.Inference

func explainCommand() *cli.Command {
	return &cli.Command{
		Name: "explain", Usage: "run a query, and show its statements, their indexes and the rows that they examine", ArgsUsage: "FILE",
		Description: "FILE holds the query, and - is standard input. Each statement is run again to measure it.\n" +
			"It exits with 1 if the query has errors, and with 0 if there are only warnings.\n\n" +
			"Examples:\n  riffle explain orders.graphql --variables '{\"status\": \"PAID\"}'\n" +
			"  echo '{ orders { nodes { id } } }' | riffle explain - --source main=sqlite:shop.db",
		Flags: append(config.Flags(explainSettings),
			&cli.StringFlag{Name: "variables", Usage: "the query's `VARIABLES`, a JSON object", OnlyOnce: true},
			&cli.StringFlag{Name: "claims", Usage: "run it as a caller with these `CLAIMS`, a JSON object", OnlyOnce: true},
			&cli.StringFlag{Name: "operation", Usage: "the `NAME` of the query to run, if the file has several", OnlyOnce: true},
			&cli.BoolFlag{Name: "json", Usage: "print the explanation as JSON"}),
		Action: explainQuery,
	}
}

// explanation is what the command prints.
type explanation struct {
	*explain.Report
	Errors gqlerror.List `json:"errors,omitempty"`
}

func explainQuery(ctx context.Context, cmd *cli.Command) error {
	params, err := readQuery(cmd)
	if err != nil {
		return err
	}
	claims, err := readObject(cmd, "claims", `{"sub": "7"}`)
	if err != nil {
		return err
	}
	c, err := config.Load(cmd, explainSettings)
	if err != nil {
		return err
	}
	if len(c.Schema)+len(c.Sources) == 0 {
		return errors.New("there is nothing to query; give --source NAME=URL")
	}
	if len(c.CursorKeys) == 0 {
		c.CursorKeys = []string{rand.Text() + rand.Text()}
	}
	c.MissingIndex = config.Warn // what a missing index costs is worth seeing
	opened, err := openSources(ctx, c.Sources, nil)
	if err != nil {
		return err
	}
	defer opened.close()
	// The schema's warnings are for riffle check, but the causes of failures belong here.
	level := new(slog.LevelVar)
	level.Set(slog.LevelError)
	p := &process{config: c, logger: telemetry.NewCommandLogger(cmd.Root().ErrWriter, level)}
	loaded, err := p.catalog(ctx, opened)
	if err != nil {
		return err
	}
	schema, err := relay.NewSchema(ctx, loaded, p.relayConfig(opened))
	if err != nil {
		return err
	}
	level.Set(slog.LevelWarn)

	if claims != nil {
		ctx = relay.WithClaims(ctx, claims)
	}
	recorded, recording := explain.Record(ctx)
	e := explanation{Errors: runQuery(recorded, schema, c, params)}
	e.Report = recording.Report(ctx)
	if out := cmd.Root().Writer; cmd.Bool("json") {
		err = printJSON(out, e)
	} else {
		_, err = io.WriteString(out, e.text())
	}
	if err == nil && len(e.Errors) > 0 {
		return errReported
	}
	return err
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func readQuery(cmd *cli.Command) (*graphql.RawParams, error) {
	name := cmd.Args().First()
	if cmd.NArg() != 1 || strings.Contains(name, "://") { // a misplaced URL may have a password
		return nil, errors.New("name one file that holds the query, or - for standard input, as in: riffle explain orders.graphql")
	}
	var text []byte
	var err error
	if name == "-" {
		text, err = io.ReadAll(cmd.Root().Reader)
	} else {
		text, err = os.ReadFile(name)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the query: %w", err)
	}
	params := &graphql.RawParams{Query: string(text), OperationName: cmd.String("operation")}
	if strings.TrimSpace(params.Query) == "" {
		return nil, errors.New("the query is empty; write one, such as { orders { nodes { id } } }")
	}
	if variables := cmd.String("variables"); variables != "" {
		decoder := json.NewDecoder(strings.NewReader(variables))
		decoder.UseNumber()
		if !json.Valid([]byte(variables)) || decoder.Decode(&params.Variables) != nil {
			return nil, errors.New(`cannot read --variables as a JSON object; write it like '{"first": 20}'`)
		}
	}
	return params, nil
}

// runQuery checks and executes a query as the server would, and returns its errors.
func runQuery(ctx context.Context, schema graphql.ExecutableSchema, c *config.Config, params *graphql.RawParams) gqlerror.List {
	store, err := documents.NewStore(schema.Schema(), c)
	if err != nil {
		return gqlerror.List{gqlerror.Wrap(err)}
	}
	doc, errs := store.Get(ctx, params.Query, "")
	if errs != nil {
		return errs
	}
	op := doc.AST.Operations.ForName(params.OperationName)
	switch {
	case op == nil:
		return gqlerror.List{gqlerror.Errorf("--operation must name one of the file's queries")}
	case op.Operation != ast.Query:
		return gqlerror.List{gqlerror.Errorf("only a query can be explained; a live list reads what its query does")}
	}
	if err := store.PrepareVariables(op, params.Variables); err != nil {
		return gqlerror.List{err}
	}
	exec := executor.New(schema)
	exec.Use(extension.Introspection{})
	ctx = graphql.StartOperationTrace(ctx)
	operation, errs := exec.CreateOperationContext(ctx, params)
	if errs != nil {
		return errs
	}
	next, ctx := exec.DispatchOperation(ctx, operation)
	return next(ctx).Errors
}

// maxPrintedSQL cuts a statement that has a branch for each of many parents. --json has it whole.
const maxPrintedSQL = 2000

func (e explanation) text() string {
	var b strings.Builder
	runs, warnings := 0, 0
	for _, s := range e.Statements {
		fmt.Fprintf(&b, "%s, from %s.%s\n", s.Path, s.Source, s.Table)
		text := s.Request
		if s.SQL != nil {
			text = *s.SQL
		}
		if len(text) > maxPrintedSQL {
			text = strings.ToValidUTF8(text[:maxPrintedSQL], "") + "… (--json has the rest)"
		}
		fmt.Fprintf(&b, "  %s\n  %s\n", text, figures(s))
		if s.Warning != "" {
			fmt.Fprintf(&b, "  warning: %s\n", s.Warning)
			warnings++
		}
		if s.Create != "" {
			fmt.Fprintf(&b, "  remedy: %s\n", s.Create)
		}
		b.WriteString("\n")
		runs += s.Runs
	}
	if e.Omitted > 0 {
		fmt.Fprintf(&b, "%s more had no room in the explanation; ask for smaller pages\n", humanize.Comma(int64(e.Omitted)))
	}
	for _, err := range e.Errors {
		b.WriteString("error: ")
		if len(err.Locations) > 0 {
			fmt.Fprintf(&b, "line %d: ", err.Locations[0].Line)
		}
		fmt.Fprintln(&b, err.Message)
	}
	fmt.Fprintf(&b, "%s, %s, %s\n", counted(runs+e.Omitted, "statement"), counted(warnings, "warning"), counted(len(e.Errors), "error"))
	return b.String()
}

// figures gives what is known of a statement: "index orders_pkey; examined 21; returned 21; 0.05 ms".
func figures(s *explain.Statement) string {
	var parts []string
	if s.Runs > 1 {
		parts = append(parts, counted(s.Runs, "run"))
	}
	if len(s.Indexes) > 0 {
		parts = append(parts, "index "+strings.Join(s.Indexes, ", "))
	} else if s.Indexes != nil {
		parts = append(parts, "no index")
	}
	if s.Examined != nil {
		parts = append(parts, "examined "+humanize.Comma(int64(*s.Examined)))
	}
	parts = append(parts, "returned "+humanize.Comma(int64(s.Returned)))
	if s.Milliseconds != nil {
		parts = append(parts, fmt.Sprintf("%.2f ms", *s.Milliseconds))
	}
	return strings.Join(parts, "; ")
}
