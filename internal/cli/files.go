package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/server/config"
)

var errNoSchema = errors.New("there is no " + config.DefaultSchema + " here; name one with --schema FILE, or write one with riffle init --source NAME=URL")

const applicationName = "application"

func applicationFlag() cli.Flag {
	return &cli.BoolFlag{Name: applicationName, Usage: "the schema is that of a gqlgen application, with fields and directives of its own"}
}

// loadSchema returns a catalog beside its mistakes where [catalog.Load] does.
func loadSchema(c *config.Config, application bool) (*catalog.Catalog, error) {
	if len(c.Schema) == 0 {
		return nil, errNoSchema
	}
	var files []catalog.File
	for _, pattern := range c.Schema {
		paths, err := schemaFiles(pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			if slices.ContainsFunc(files, func(f catalog.File) bool { return f.Name == path }) {
				continue
			}
			raw, err := os.ReadFile(path)
			if err == nil {
				raw, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
			}
			if err != nil {
				return nil, fmt.Errorf("cannot read the schema: %w", err)
			}
			files = append(files, catalog.File{Name: path, Text: string(raw)})
		}
	}
	return catalog.Load(files, catalog.Options{Application: application, Federation: c.Federation})
}

// schemaFiles returns a file, the schema files in a folder and below it, or those that match a glob.
func schemaFiles(pattern string) (paths []string, err error) {
	switch info, missing := os.Stat(pattern); {
	case missing != nil && strings.Contains(pattern, "://"): // it is not shown, since it may have a password
		return nil, errors.New("--schema takes files, not a URL; give a database as --source NAME=URL")
	case missing != nil:
		paths, err = filepath.Glob(pattern)
	case !info.IsDir():
		paths = []string{filepath.Clean(pattern)}
	default:
		err = filepath.WalkDir(pattern+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			// Editors and Kubernetes keep copies under names that start with a dot.
			dotted := err == nil && entry.Name()[0] == '.' && filepath.Clean(path) != filepath.Clean(pattern)
			switch {
			case dotted && entry.IsDir():
				return filepath.SkipDir
			case !dotted && slices.Contains([]string{".graphqls", ".graphql", ".gql"}, filepath.Ext(path)):
				paths = append(paths, path)
			}
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the schema at %s: %w", pattern, err)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("there is no schema file at %s; give --schema a file, a glob, or a folder of .graphqls files", pattern)
	}
	return paths, nil
}
