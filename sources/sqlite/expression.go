package sqlite

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

func (e engine) Expression(ctx context.Context, t *sqlsource.Table, sql string) (*sqlsource.Column, error) {
	// WHERE refuses aggregates and window functions, whose values would depend on the page.
	_, err := sqlsource.All(ctx, e, "SELECT 1 FROM "+t.SQL+" WHERE "+sql+" IS NULL LIMIT 0")
	if err != nil && strings.Contains(err.Error(), "no such column") {
		return nil, fmt.Errorf("%w: %w", connection.ErrNoColumn, err)
	}
	if err != nil {
		return nil, err
	}
	collations, err := e.collations(ctx, t.SQL, sql)
	if err != nil {
		return nil, err
	}
	return newColumn(sql, "", collations[0]), nil
}

func (e engine) Path(ctx context.Context, t *sqlsource.Table, base *sqlsource.Column, steps []string, kind connection.Kind) (*sqlsource.Column, error) {
	path := sqlsource.QuoteWith("'")(sqlsource.JSONPath(steps))
	sql, typ := "json_extract("+base.SQL+", "+path+")", ""
	switch kind {
	case connection.Null, connection.JSON, connection.List:
		sql, typ = "nullif("+base.SQL+" -> "+path+", 'null')", "JSON"
	case connection.Decimal: // which JSON often holds as a string
		sql, typ = "CAST("+sql+" AS NUMERIC)", "NUMERIC"
	case connection.Int, connection.Bool:
		typ = "INTEGER"
	case connection.Float:
		typ = "REAL"
	case connection.Text, connection.Bytes:
		typ = "TEXT"
	}
	collations, err := e.collations(ctx, t.SQL, sql)
	if err != nil {
		return nil, err
	}
	return newColumn("("+sql+")", typ, collations[0]), nil
}

var usedIndex = regexp.MustCompile(`^(?:SCAN|SEARCH) .* USING (?:COVERING )?INDEX (.*?)(?: \(.*\))?$`)

func (e engine) Probe(ctx context.Context, t *sqlsource.Table, where, orderBy string) (*sqlsource.Index, error) {
	// A plan is made from the connection's copy of the schema, which only a real read refreshes.
	steps, err := sqlsource.All(ctx, e, "SELECT 1 FROM sqlite_schema LIMIT 1; EXPLAIN QUERY PLAN SELECT 1 FROM "+t.SQL+where+" ORDER BY "+orderBy+" LIMIT 21")
	if err != nil {
		return nil, err
	}
	index := new(sqlsource.Index)
	for _, step := range steps {
		detail := step[len(step)-1].String()
		if strings.Contains(detail, "TEMP B-TREE") {
			return nil, nil
		}
		if m := usedIndex.FindStringSubmatch(detail); m != nil && index.Name == "" {
			index.Name = m[1]
		}
	}
	if index.Name == "" {
		index.Name = rowID
	} else if !t.Indirect && where == "" { // a partial index fails a statement whose conditions fold to FALSE
		index.Hint = indexedBy(index.Name)
	}
	return index, nil
}
