package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

func (e engine) Expression(ctx context.Context, t *sqlsource.Table, sql string) (*sqlsource.Column, error) {
	f, err := e.flavor(ctx)
	if err != nil {
		return nil, err
	}
	// WHERE refuses aggregates and window functions, whose values would depend on the page.
	none := "SELECT " + sql + " FROM " + t.SQL + " WHERE " + sql + " IS NULL LIMIT 0"
	var d declared
	err = e.inUnicode(ctx, func(e engine) error {
		d, err = e.resultType(ctx, none)
		return err
	})
	if number(err) == noSuchColumn {
		return nil, fmt.Errorf("%w: %w", connection.ErrNoColumn, err)
	}
	if err != nil {
		return nil, classify(err, nil)
	}
	rows, err := sqlsource.All(ctx, e, "SELECT COLLATION(("+none+"))")
	if err != nil {
		return nil, err
	}
	d.collation = rows[0][0].String()
	c := newColumn(sql, d, f)
	if f == mariaDB || c.NoIndex != "" {
		c.NoIndex = "is an expression that this server cannot index; add a generated column for it, and index and use that"
	}
	return c, nil
}

// resultType returns the type of a statement's column, with room for any of its values.
func (e engine) resultType(ctx context.Context, sql string) (declared, error) {
	rows, err := e.on.QueryContext(ctx, sql)
	if err != nil {
		return declared{}, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return declared{}, err
	}
	name, unsigned := strings.CutPrefix(strings.ToLower(types[0].DatabaseTypeName()), "unsigned ")
	d := declared{name: name, full: name, precision: 64, scale: 6}
	if unsigned {
		d.full += " unsigned"
	}
	switch name {
	case "decimal":
		_, scale, _ := types[0].DecimalSize()
		d.precision, d.scale = 65, int(scale)
	case "enum": // whose labels are not known
		d.name = "set"
	}
	return d, rows.Err()
}

func (e engine) Path(ctx context.Context, t *sqlsource.Table, base *sqlsource.Column, steps []string, kind connection.Kind) (*sqlsource.Column, error) {
	f, err := e.flavor(ctx)
	if err != nil {
		return nil, err
	}
	found := "JSON_EXTRACT(" + base.SQL + ", " + literal(sqlsource.JSONPath(steps)) + ")"
	text := "JSON_UNQUOTE(" + found + ")"
	if kind == connection.Null || kind == connection.JSON || kind == connection.List {
		text = found
	}
	text = "IF(JSON_TYPE(" + found + ") = _utf8mb4'NULL', NULL, " + text + ")"
	read := sqlsource.Template("(CONVERT({} USING utf8mb4) COLLATE utf8mb4_0900_bin)")
	switch {
	case kind == connection.Bool:
		read = "({} = _utf8mb4'true')"
	case kind == connection.Int:
		read = "(CAST({} AS SIGNED))"
	case kind == connection.Float:
		read = "(CAST({} AS DOUBLE))"
	case kind == connection.Decimal:
		read = "(CAST({} AS DECIMAL(65,30)))"
	case f == mariaDB:
		read = "(CONVERT({} USING utf8mb4) COLLATE utf8mb4_nopad_bin)"
	}
	c, err := e.Expression(ctx, t, read.Of(text))
	switch {
	case err != nil:
	case kind == connection.Null:
		c.Info.Kind = connection.JSON
	case kind == connection.Decimal:
		c.Output = "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {}))"
	}
	return c, err
}

// literal spells text so that NO_BACKSLASH_ESCAPES does not matter. Without its character set, it would
// take the session's collation, and then match no index.
func literal(text string) string {
	if strings.Contains(text, `\`) {
		return fmt.Sprintf("_utf8mb4 X'%x'", text)
	}
	return "_utf8mb4" + sqlsource.QuoteWith("'")(text)
}

func (e engine) Probe(ctx context.Context, t *sqlsource.Table, where, orderBy string) (*sqlsource.Index, error) {
	f, err := e.flavor(ctx)
	if err != nil {
		return nil, err
	}
	// Left to itself, the planner sorts a small table.
	hint, names := "", slices.Clone(t.OtherIndexes)
	for _, index := range t.Indexes {
		names = append(names, index.Name)
	}
	if len(names) > 0 {
		hint = force(names...)
	}
	steps, err := sqlsource.All(ctx, e, "EXPLAIN FORMAT=TRADITIONAL SELECT 1 FROM "+t.SQL+hint+where+" ORDER BY "+orderBy+" LIMIT 1")
	if number(err) == cannotExplainView {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	key := steps[0][6]
	if f == mariaDB { // which has no column for partitions
		key = steps[0][5]
	}
	sorts := func(step []connection.Value) bool { return strings.Contains(step[len(step)-1].String(), "filesort") }
	if key.IsNull() || slices.ContainsFunc(steps, sorts) {
		return nil, nil
	}
	index := &sqlsource.Index{Name: key.String()}
	if hint != "" {
		index.Hint = force(index.Name)
	}
	return index, nil
}
