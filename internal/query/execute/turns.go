package execute

import (
	"context"

	"github.com/riffle-graphql/riffle/internal/query/guard"
)

// ShareTurns returns a context whose reads take their turns on the sources as one request, of the caller that
// its claims name. Riffle's own server has already done that, and knows the address too.
func ShareTurns(ctx context.Context) context.Context {
	claims := ClaimsOf(ctx)
	return guard.WithRequest(ctx, claims)
}
