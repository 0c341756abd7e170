package codegen_test

import (
	"log"

	"github.com/99designs/gqlgen/api"
	"github.com/99designs/gqlgen/codegen/config"
	"github.com/99designs/gqlgen/plugin/stubgen"

	"github.com/riffle-graphql/riffle/codegen"
)

// An application that has plugins runs this in place of riffle-gqlgen.
func ExampleGenerate() {
	settings, err := config.LoadConfigFromDefaultLocations()
	if err != nil {
		log.Fatal(err)
	}
	if err := codegen.Generate(settings, api.AddPlugin(stubgen.New("graph/stub.go", "Stub"))); err != nil {
		log.Fatal(err)
	}
}
