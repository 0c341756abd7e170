// Package catalog turns an annotated GraphQL schema into the model that Riffle serves, and into the
// public schema that clients see. It is for applications and tools that load a schema at run time.
//
// [Load] reads the schema and reports all of its mistakes at once. [Catalog.Check] compares it with the
// real tables and indexes. [Catalog.SDL] prints the public schema.
//
// Its names are for applications and tools that load a schema in Go. The author of a source needs none of them.
package catalog

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Options say where a schema is served.
type Options struct {
	// Application is true inside a gqlgen application, which resolves the fields and runs the
	// directives that are not Riffle's. A standalone schema may have none.
	Application bool
	// Federation serves the schema as an Apollo Federation 2 subgraph.
	Federation bool
}

// Catalog is a checked schema. It is safe for concurrent use.
type Catalog struct {
	model  *model.Schema
	public *ast.SchemaDocument
	// warnings are for Check to report.
	warnings Problems
	// mistakes are those that Load has returned. Check does not report what follows from them.
	mistakes Problems
}

// Model is for Riffle's own packages. What it returns is no part of the stable API.
func (c *Catalog) Model() *model.Schema { return c.model }

// Sources returns the names of the sources that the schema uses, sorted.
func (c *Catalog) Sources() []string {
	var names []string
	for _, t := range c.model.Types {
		for _, table := range t.Tables {
			names = append(names, table.Source)
		}
	}
	for f := range c.model.ReadModels() {
		names = append(names, f.Connection.ReadModel.Source)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
