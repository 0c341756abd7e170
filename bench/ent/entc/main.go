// Entc generates the ent client, and its GraphQL schema.
package main

import (
	"log"

	"entgo.io/contrib/entgql"
	"entgo.io/ent/entc"
	"entgo.io/ent/entc/gen"
)

func main() {
	extension, err := entgql.NewExtension(entgql.WithSchemaGenerator(), entgql.WithSchemaPath("ent.graphqls"), entgql.WithConfigPath("gqlgen.yml"))
	if err == nil {
		err = entc.Generate("./ent/schema", &gen.Config{}, entc.Extensions(extension))
	}
	if err != nil {
		log.Fatal(err)
	}
}
