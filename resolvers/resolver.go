// Package resolvers holds the Go side of the built-in activity API.
package resolvers

import (
	"database/sql"
	"fmt"
	"time"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/relay"
)

// Resolver holds the databases that mutations write to. Riffle does all the reading.
type Resolver struct {
	Shop, Billing *sql.DB
}

// activity is the list that the mutations return edges of.
var activity = relay.List{Field: "Query.activity"}

// now spells the time as the tables do: at a fixed width, so that the text sorts as the time does.
func now() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000Z") }

func refuse(format string, args ...any) error {
	return &gqlerror.Error{Message: fmt.Sprintf(format, args...), Extensions: map[string]any{"code": string(connection.BadUserInput)}}
}
