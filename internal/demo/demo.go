// Package demo starts the built-in activity API on databases of made-up rows. Its wiring is that of any
// gqlgen application that uses Riffle.
package demo

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"golang.org/x/sync/errgroup"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/graph"
	"github.com/riffle-graphql/riffle/internal/server/graphiql"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/resolvers"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

//go:embed data examples
var files embed.FS

// App is the running API.
type App struct {
	Schema graphql.ExecutableSchema
	Riffle *relay.Extension

	open []io.Closer
}

// Start makes the databases, and uses them as config's sources.
func Start(ctx context.Context, config relay.Config) (_ *App, err error) {
	app, databases := &App{}, map[string]*sql.DB{}
	defer func() {
		if err != nil {
			app.Close()
		}
	}()
	config.Sources = map[string]connection.Source{}
	var filling errgroup.Group
	now := time.Now()
	for _, name := range []string{"shop", "billing", "risk"} {
		// The connections of a pool share a database in memory that has a name, until the last one closes.
		db, err := sql.Open("sqlite", "file:/"+rand.Text()+"?vfs=memdb&_pragma=busy_timeout(5000)")
		if err != nil {
			return nil, err
		}
		db.SetMaxOpenConns(9)
		db.SetMaxIdleConns(9)
		keeper, err := db.Conn(ctx)
		if err != nil {
			return nil, errors.Join(err, db.Close())
		}
		source := sqlite.New(db)
		databases[name] = db
		config.Sources[name] = source
		app.open = append(app.open, db, keeper, source)
		filling.Go(func() error { return fill(ctx, keeper, name, now) })
	}
	if err := filling.Wait(); err != nil {
		return nil, err
	}

	app.Schema = graph.NewExecutableSchema(graph.Config{Resolvers: &resolvers.Resolver{Shop: databases["shop"], Billing: databases["billing"]}})
	app.Riffle, err = relay.NewExtension(ctx, graph.Riffle, relay.Application{Nodes: []string{"Order", "Refund", "Dispute", "Customer"}}, config)
	return app, err
}

// Close drops the databases.
func (a *App) Close() {
	for _, closer := range slices.Backward(a.open) {
		_ = closer.Close() // nothing in them was meant to last
	}
}

func fill(ctx context.Context, conn *sql.Conn, name string, now time.Time) error {
	script := fmt.Sprintf("CREATE TEMP VIEW clock AS SELECT %d AS now;", now.Unix()) + text("data/orders.sql") + text("data/"+name+".sql")
	if _, err := conn.ExecContext(ctx, script); err != nil {
		return fmt.Errorf("cannot make the database %s: %w", name, err)
	}
	return nil
}

// Examples returns the queries that GraphiQL opens on.
func Examples() []graphiql.Example {
	var examples []graphiql.Example
	names, _ := fs.Glob(files, "examples/*.graphql") // fails only for a bad pattern
	for _, name := range names {
		example := graphiql.Example{Query: text(name)}
		for _, cursor := range []string{"after", "before"} {
			if strings.Contains(example.Query, "$"+cursor) {
				example.Variables = `{"` + cursor + `": null}`
			}
		}
		examples = append(examples, example)
	}
	return examples
}

func text(name string) string {
	content, err := files.ReadFile(name)
	if err != nil {
		panic(err) // the names are fixed, and so are the files
	}
	return string(content)
}
