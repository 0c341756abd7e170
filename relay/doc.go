// Package relay serves a schema's connections, relations and nodes over GraphQL, on gqlgen. It is for
// applications: authors of sources need only package connection.
//
// # A schema that is loaded at run time
//
// [NewSchema] returns a [graphql.ExecutableSchema] for gqlgen's handler. It writes JSON straight from rows.
//
// # Inside a gqlgen application
//
// Generate the application with the command riffle-gqlgen in place of gqlgen. Give the [Binding] that it
// writes to [NewExtension], and add the [Extension] to the handler. A resolver is then one line:
//
//	return relay.Resolve[*model.OrderConnection](ctx, nil)
//
// Add conditions of your own with [Where], read the result with [Load], fetch a row with [Find], and
// return a new row's edge from a mutation with [EdgeOf]. The subscription to a live list is one line too, with [Live].
//
// # Callers
//
// [WithClaims] gives a request the claims that @restrict, @find(claim) and a source's session use.
package relay
