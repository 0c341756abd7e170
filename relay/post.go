package relay

import (
	"net/http"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/riffle-graphql/riffle/internal/server/rawpost"
)

// POST is gqlgen's transport.POST, except that it sends the data of a reply as it is. gqlgen's parses
// that JSON again, which takes longer than Riffle took to write it.
type POST struct{ transport.POST }

// Do implements [graphql.Transport].
func (p POST) Do(w http.ResponseWriter, r *http.Request, executor graphql.GraphExecutor) {
	rawpost.Do(p.POST, w, r, executor)
}
