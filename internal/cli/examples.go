package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/server/graphiql"
)

const (
	maxExamples      = 3
	maxExampleFields = 6
)

const exampleQuery = `# For the next page, put endCursor in
# the variable "after".
query %s($after: String) {
  %s(first: %d, after: $after) {
    edges {
      node {
        %s
      }
    }
    pageInfo {
      hasNextPage
      endCursor
    }
  }
}
`

// examplesFor returns queries of a schema's first connections, for GraphiQL to open on.
func examplesFor(m *model.Schema) []graphiql.Example {
	var examples []graphiql.Example
	for _, f := range m.Query.Fields {
		if len(examples) == maxExamples || f.Role != model.Paginate || f.Hidden || !isStandard(m.Public, f.Definition) {
			continue
		}
		fields := []string{"__typename"}
		for _, field := range m.Public.Types[f.Target.Name].Fields {
			if m.Public.Types[field.Type.Name()].IsLeafType() && len(fields) <= maxExampleFields {
				fields = append(fields, field.Name)
			}
		}
		name, size := strings.ToUpper(f.Name[:1])+f.Name[1:], min(5, f.Connection.Limits.MaxSize)
		examples = append(examples, graphiql.Example{
			Query: fmt.Sprintf(exampleQuery, name, f.Name, size, strings.Join(fields, "\n        ")), Variables: `{"after": null}`,
		})
	}
	return examples
}

// isStandard reports whether a connection has all that the example selects, and needs no more arguments.
func isStandard(schema *ast.Schema, f *ast.FieldDefinition) bool {
	fields, after := schema.Types[f.Type.Name()].Fields, f.Arguments.ForName("after")
	return after != nil && after.Type.String() == "String" && f.Arguments.ForName("first") != nil &&
		fields.ForName("edges") != nil && fields.ForName("pageInfo") != nil &&
		!slices.ContainsFunc(f.Arguments, func(a *ast.ArgumentDefinition) bool { return a.Type.NonNull && a.DefaultValue == nil })
}
