package sqlsource

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/rawsql"
)

// Raw returns the database under a source.
func Raw(s *Source, engine rawsql.Engine) *rawsql.Database {
	return &rawsql.Database{
		Engine: engine,
		Query: func(ctx context.Context, sql string, args ...connection.Value) ([][]connection.Value, error) {
			return Select(ctx, s.engine, sql, args)
		},
		NameInSQL: func(ctx context.Context, table string) (string, error) {
			t, err := s.table(ctx, table)
			if err != nil {
				return "", err
			}
			return t.SQL, nil
		},
	}
}

// Select is [All] with arguments of any kind.
func Select(ctx context.Context, r Runner, sql string, args []connection.Value) ([][]connection.Value, error) {
	var rows [][]connection.Value
	statement := Gather(&rows, sql)
	statement.Args = args
	err := r.Run(ctx, []Statement{statement})
	return rows, err
}
