// Riffle-gqlgen generates a gqlgen application whose schema has Riffle's directives. Run it in place of
// gqlgen generate. It finds gqlgen.yml as gqlgen does, or takes its path:
//
//	go tool riffle-gqlgen [gqlgen.yml]
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/99designs/gqlgen/codegen/config"

	"github.com/riffle-graphql/riffle/codegen"
)

func main() {
	log.SetOutput(io.Discard) // gqlgen's own command is as quiet
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "riffle-gqlgen:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	var settings *config.Config
	switch {
	case len(args) == 0:
		settings, err = config.LoadConfigFromDefaultLocations()
	case len(args) == 1 && !strings.HasPrefix(args[0], "-"):
		settings, err = config.LoadConfig(args[0])
	default:
		return errors.New("give the path of gqlgen.yml, or nothing")
	}
	if err != nil {
		return fmt.Errorf("cannot read gqlgen.yml: %w", err)
	}
	return codegen.Generate(settings)
}
