package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

func (e engine) Expression(ctx context.Context, t *sqlsource.Table, sql string) (*sqlsource.Column, error) {
	// WHERE refuses aggregates, window functions and sets, whose values would depend on the page.
	value := "(SELECT " + sql + " FROM " + t.SQL + " WHERE " + sql + " IS NULL LIMIT 0)"
	with := `WITH RECURSIVE used(type, "collate") AS (SELECT t.oid,
	CASE WHEN t.typcollation <> 0 THEN pg_collation_for(_v._0)::regcollation::oid END
	FROM (SELECT ` + value + `) _v(_0), pg_type t WHERE t.oid = pg_typeof(_v._0))`
	var k catalog
	var used [][]connection.Value
	err := e.Run(ctx, append(k.statements(with), sqlsource.Gather(&used, with+" SELECT * FROM used")))
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok && cause.Code == "42703" {
		return nil, fmt.Errorf("%w: %w", connection.ErrNoColumn, err)
	}
	if err != nil {
		return nil, err
	}
	return k.column(sql, oid(used[0][0]), oid(used[0][1])), nil
}

// casts holds the type that a path is read as for each kind. Times stay text, since no index can hold
// a cast to one.
var casts = map[connection.Kind]string{
	connection.Bool: "boolean", connection.Int: "bigint", connection.Float: "double precision",
	connection.Decimal: "numeric", connection.UUID: "uuid",
}

func (e engine) Path(ctx context.Context, t *sqlsource.Table, base *sqlsource.Column, steps []string, kind connection.Kind) (*sqlsource.Column, error) {
	sql := base.SQL
	if base.Stored != connection.JSON {
		sql += "::jsonb"
	}
	whole := kind == connection.Null || kind == connection.JSON || kind == connection.List
	for i, step := range steps {
		if !sqlsource.IsIndex(step) {
			step = literal(step)
		}
		if i == len(steps)-1 && !whole {
			sql += " ->> " + step
		} else {
			sql += " -> " + step
		}
	}
	if whole {
		sql = "nullif((" + sql + ")::jsonb, 'null')"
	} else if cast, ok := casts[kind]; ok {
		sql = "(" + sql + ")::" + cast
	}
	return e.Expression(ctx, t, "("+sql+")")
}

// literal spells text so that standard_conforming_strings does not matter.
func literal(text string) string {
	quoted := sqlsource.QuoteWith("'")(text)
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// planSQL sets the ways of doing without an ordered index to $1, or with NULL resets them.
const planSQL = `SELECT set_config('enable_' || way, nullif($1, ''), true) FROM unnest(ARRAY['sort', 'incremental_sort', 'seqscan', 'bitmapscan']) way`

func (e engine) Probe(ctx context.Context, t *sqlsource.Table, where, orderBy string) (*sqlsource.Index, error) {
	var ignored, rows [][]connection.Value
	err := e.Run(ctx, []sqlsource.Statement{
		sqlsource.Gather(&ignored, planSQL, "off"),
		sqlsource.Gather(&rows, "EXPLAIN (FORMAT JSON, COSTS OFF) SELECT FROM "+t.SQL+where+" ORDER BY "+orderBy+" LIMIT 21"),
		sqlsource.Gather(&ignored, planSQL, ""),
	})
	if err != nil {
		return nil, err
	}
	var plans []struct{ Plan node }
	if err := json.Unmarshal([]byte(rows[0][0].String()), &plans); err != nil {
		return nil, err
	}
	if name, sorts := plans[0].Plan.search(); name != "" && !sorts {
		return &sqlsource.Index{Name: name}, nil
	}
	return nil, nil
}

// node is a step of a plan.
type node struct {
	Type  string `json:"Node Type"`
	Index string `json:"Index Name"`
	Role  string `json:"Parent Relationship"`
	Plans []node
}

// search returns the first index under a node, and whether anything there sorts. Subqueries do not count.
func (n *node) search() (index string, sorts bool) {
	index, sorts = n.Index, strings.HasSuffix(n.Type, "Sort")
	for _, child := range n.Plans {
		if !strings.HasSuffix(child.Role, "Plan") {
			found, sorted := child.search()
			index, sorts = cmp.Or(index, found), sorts || sorted
		}
	}
	return index, sorts
}
