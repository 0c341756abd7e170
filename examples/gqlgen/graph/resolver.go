// Package graph holds the schema, the resolvers and the generated executor.
package graph

import "github.com/jackc/pgx/v5/pgxpool"

// Resolver holds what the resolvers share.
type Resolver struct{ Pool *pgxpool.Pool }
