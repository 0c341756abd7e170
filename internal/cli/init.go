package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/urfave/cli/v3"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/infer"
	"github.com/riffle-graphql/riffle/internal/server/config"
)

const initSettings = config.Sources | config.Inference

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "write " + config.DefaultSchema + " and " + config.DefaultFile + " from the sources' tables, keys and indexes",
		Description: "A URL with a password is written as a ${VARIABLE}. Without --source, it takes the sources of " + config.DefaultFile +
			" and writes only the schema.\n\nExample:\n  riffle init --source shop=postgres://localhost/shop --source billing=sqlite:billing.db",
		Flags:  append(config.Flags(initSettings), &cli.BoolFlag{Name: "force", Usage: "overwrite the files if they exist"}),
		Action: initialise,
	}
}

func initialise(ctx context.Context, cmd *cli.Command) error {
	c, err := config.Load(cmd, initSettings)
	if err != nil {
		return err
	}
	if len(c.Sources) == 0 {
		return errors.New("init reads a database; give --source NAME=URL, such as main=postgres://localhost/shop or main=sqlite:shop.db")
	}
	names := []string{filepath.Join(filepath.Dir(c.File), config.DefaultSchema)}
	if cmd.IsSet("source") {
		if cmd.IsSet("config") {
			return errors.New("init takes its sources from --source or from --config; give one of them")
		}
		names = append(names, config.DefaultFile)
	}
	for _, name := range names {
		if _, err := os.Lstat(name); err == nil && !cmd.Bool("force") {
			return fmt.Errorf("%s exists, and nothing was written; move it away, or overwrite it with --force", name)
		}
	}
	opened, err := openSources(ctx, c.Sources, nil)
	if err != nil {
		return err
	}
	defer opened.close()
	schema, err := inferSchema(ctx, c, opened)
	if err != nil {
		return err
	}
	settings, variables, err := settingsFor(c.Sources)
	if err != nil {
		return err
	}
	out := cmd.Root().Writer
	for i, name := range names {
		if err := os.WriteFile(name, []byte([]string{schema, settings}[i]), 0o644); err != nil {
			return err
		}
		fmt.Fprintln(out, "Wrote", name)
	}
	if len(variables) > 0 && len(names) > 1 {
		fmt.Fprintf(out, "Passwords stay out of %s: set %s to the URL that you gave.\n", config.DefaultFile, strings.Join(variables, " and "))
	}
	if !c.Unindexed {
		fmt.Fprintln(out, "Its sorts and filters follow the indexes. For the others too, such as a search by name, add --unindexed.")
	}
	_, err = fmt.Fprintln(out, "Remove from the schema what clients should not see. Then run: riffle check && riffle serve")
	return err
}

func inferSchema(ctx context.Context, c *config.Config, opened sources) (string, error) {
	var described []infer.Source
	for _, s := range c.Sources {
		describer, ok := opened[s.Name].(connection.Describer)
		if !ok {
			return "", fmt.Errorf("the source %q is a service, and cannot list its tables; leave it out, and add its types to the schema by hand", s.Name)
		}
		described = append(described, infer.Source{Name: s.Name, Describer: describer})
	}
	down := opened.ping(ctx)
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(down)) {
		failures = append(failures, down[name])
	}
	if len(failures) > 0 {
		return "", errors.Join(failures...)
	}
	return infer.Schema(ctx, described, infer.Options{Unindexed: c.Unindexed})
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]+`)

// settingsFor returns a configuration file, and the variables that it needs which are not set.
func settingsFor(sources []config.Source) (text string, unset []string, err error) {
	var listed yaml.MapSlice
	for _, s := range sources {
		value := strings.ReplaceAll(s.URL, "${", "$${")
		if hasSecret(s.URL) {
			name, set := variableFor(s.URL)
			if !set {
				name = "RIFFLE_" + notInVariable.ReplaceAllString(strings.ToUpper(s.Name), "_") + "_URL"
				for slices.Contains(unset, name) {
					name += "_"
				}
				unset = append(unset, name)
			}
			value = "${" + name + "}"
		}
		listed = append(listed, yaml.MapItem{Key: s.Name, Value: value})
	}
	raw, err := yaml.Marshal(yaml.MapSlice{{Key: "schema", Value: config.DefaultSchema}, {Key: "sources", Value: listed}})
	return "# Every flag of riffle serve can be a key here. ${NAME} comes from the environment.\n" + string(raw), unset, err
}

// hasSecret errs towards yes.
func hasSecret(address string) bool {
	if strings.HasPrefix(strings.ToLower(address), "sqlite:") {
		return false
	}
	u, err := url.Parse(address)
	if err != nil {
		return true
	}
	_, password := u.User.Password()
	// An unescaped / ? or # in a password pushes the @ out of the authority.
	return password || strings.Contains(strings.ToLower(u.RawQuery), "pass") || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
}

// variableFor finds the variable that a URL came from, as in --source main=$DATABASE_URL.
func variableFor(address string) (string, bool) {
	for _, pair := range slices.Sorted(slices.Values(os.Environ())) {
		if name, value, _ := strings.Cut(pair, "="); value == address && name != "_" {
			return name, true
		}
	}
	return "", false
}
