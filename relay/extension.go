package relay

import (
	"context"
	"fmt"
	"reflect"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/query/adapter"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/plan"
)

// Binding ties an annotated schema to an application's Go types. The command riffle-gqlgen writes it, as
// the variable Riffle of the generated package.
type Binding struct {
	Schema []catalog.File
	// Types holds the struct of each object type that Riffle reads or fills.
	Types map[string]reflect.Type
	// Fields holds, by Type.field, how the generated code gets each of their fields.
	Fields map[string]BoundField
}

// BoundField says how generated code gets a field.
type BoundField struct {
	// Name is the struct's field, if it reads one.
	Name string
	// Code is true if a resolver, a method or a marshaler of the application's has a say.
	Code bool
	// Directives names the application's directives that run around it.
	Directives []string
	// Arguments names those of its arguments on which, or inside which, such directives run.
	Arguments []string
}

// Application holds what an application allows Riffle. The zero value allows nothing.
type Application struct {
	// Nodes names the types that node and nodes may return. They lead past any check on other fields.
	Nodes []string
	// Gates names the directives, such as auth, that only let a field run or refuse it. Any other directive on
	// a connection or a relation may read its value, and so takes it off the direct path.
	Gates []string
	// SkipFieldMiddleware keeps the direct path in a handler that has field middleware. On that path Riffle
	// writes the JSON of a selection itself, so the middleware runs for the selection's top field only.
	SkipFieldMiddleware bool
}

// Extension serves the annotated fields of a gqlgen application. Add it with the handler's Use.
type Extension struct {
	service *execute.Service
	adapter *adapter.Extension
}

var (
	_ graphql.HandlerExtension     = (*Extension)(nil)
	_ graphql.OperationInterceptor = (*Extension)(nil)
	_ graphql.ResponseInterceptor  = (*Extension)(nil)
)

// NewExtension checks an application's schema against its sources. Mistakes come back as [catalog.Problems].
func NewExtension(ctx context.Context, binding Binding, application Application, config Config) (*Extension, error) {
	c, err := catalog.Load(binding.Schema, catalog.Options{Application: true})
	if err != nil {
		return nil, err
	}
	for _, name := range application.Nodes {
		if t := c.Model().Type(name); t == nil || !t.Node {
			return nil, fmt.Errorf("the application lets node return %s, which is not a type with @rows that implements Node", name)
		}
	}
	goFields := map[string]plan.GoField{}
	for path, field := range binding.Fields {
		goFields[path] = plan.GoField(field)
	}
	if err := adapter.CheckLive(c.Model(), goFields, adapter.Options(application)); err != nil {
		return nil, err
	}
	service, err := config.start(ctx, c, goFields)
	if err != nil {
		return nil, err
	}
	return &Extension{service, adapter.New(service, config.newHub(service), binding.Types, adapter.Options(application))}, nil
}

// Ready is as [Schema.Ready].
func (e *Extension) Ready(ctx context.Context) error { return e.service.Sources.Ready(ctx) }

// ExtensionName implements [graphql.HandlerExtension].
func (e *Extension) ExtensionName() string { return "Riffle" }

// Validate implements [graphql.HandlerExtension].
func (e *Extension) Validate(schema graphql.ExecutableSchema) error {
	return e.adapter.Validate(schema)
}

// InterceptOperation implements [graphql.OperationInterceptor]. It puts Riffle inside all field middleware,
// so that whatever order they were added in, they see and can refuse what Riffle serves.
func (e *Extension) InterceptOperation(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	return e.adapter.InterceptOperation(ctx, next)
}

// InterceptResponse implements [graphql.ResponseInterceptor].
func (e *Extension) InterceptResponse(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
	return e.adapter.InterceptResponse(ctx, next)
}
