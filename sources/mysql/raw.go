package mysql

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/rawsql"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

func rawOf(source *core, s *server) raw {
	db := sqlsource.Raw(source, rawsql.MySQL)
	db.QueryUncommitted = s.queryUncommitted
	return rawsql.HandleOf(db)
}

func (s *server) queryUncommitted(ctx context.Context, sql string, args ...connection.Value) ([][]connection.Value, error) {
	conn, end, err := sqlsource.Begin(ctx, s.db, "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", "START TRANSACTION READ ONLY")
	if err != nil {
		return nil, err
	}
	defer end()
	return sqlsource.Select(ctx, engine{s, conn}, sql, args)
}
