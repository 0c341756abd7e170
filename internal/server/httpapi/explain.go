package httpapi

import (
	"context"
	"net/http"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/explain"
	"github.com/riffle-graphql/riffle/internal/server/documents"
)

// explainKey is the extension that asks for an explanation, and the one that holds it in the reply.
const explainKey = "explain"

// executeExplained executes an operation, and adds its explanation if the request asks for that. Both share the
// request's timeout.
func (t *transport) executeExplained(ctx context.Context, r *http.Request, exec graphql.GraphExecutor, params *graphql.RawParams) *reply {
	if params.Extensions[explainKey] != true {
		return t.execute(ctx, r, exec, params)
	}
	if !t.Config.HTTP.Explain {
		return rejected(r, documents.Errorf(connection.BadUserInput, "this server does not explain; leave out the extension, or start it with --explain"))
	}
	recorded, recording := explain.Record(ctx)
	answer := t.execute(recorded, r, exec, params)
	if answer.executed {
		if answer.Extensions == nil {
			answer.Extensions = map[string]any{}
		}
		answer.Extensions[explainKey] = recording.Report(ctx)
	}
	return answer
}
