package postgres

import (
	"context"
	"fmt"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// In these statements, %[1]s is a table's name as a literal.
const (
	// A snapshot sees pg_class as it was, while pg_relation_filenode sees the present. They differ once
	// the table has been rewritten, after which PostgreSQL may show it to the snapshot as empty.
	sameFileSQL = `c.relfilenode IN (0, pg_relation_filenode(c.oid))`

	kindSQL = `SELECT NOT ` + sameFileSQL + `, current_setting('server_version_num')::int >= 180000
FROM pg_class c WHERE c.oid = to_regclass(%[1]s)`

	// The statement is planned for each Fetch behind a pooler, so %[2]s adds notValidSQL only on servers that need it.
	columnsVersionSQL = `SELECT attname, atttypid, atttypmod, attcollation, attnotnull,
	(SELECT concat(c.relname, c.relkind, c.relhassubclass, ` + sameFileSQL + `%[2]s) FROM pg_class c WHERE c.oid = to_regclass(%[1]s))
FROM pg_attribute WHERE attrelid = to_regclass(%[1]s) AND attnum > 0`

	notValidSQL = `ARRAY(SELECT conkey[1] FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated)`

	uniqueVersionSQL = `SELECT concat_ws(';', indkey, indnkeyatts, indcollation, indclass, indimmediate, indexprs, indpred IS NULL)
FROM pg_index WHERE indrelid = to_regclass(%[1]s) AND indisunique AND indisvalid`

	// PostgreSQL fixes the value of 'now' when it parses a statement. It parses a prepared statement again
	// after any change to a table that it names, if only as a regclass. So this row stays the same for as
	// long as the table does. The last column notices a new table that hides it in the search path.
	signalSQL    = signalPrefix + `%[1]s::regclass::oid, to_regclass(%[1]s)::oid`
	signalPrefix = `SELECT 'now'::timestamptz, `

	// ALTER TYPE touches no table, so labels have a version of their own, with no signal.
	labelsSQL = `SELECT ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = %d ORDER BY enumsortorder)`
)

func (e engine) Versions(ctx context.Context, t *sqlsource.Table) (sqlsource.Versions, error) {
	name := literal(t.SQL)
	rows, err := sqlsource.All(ctx, e, fmt.Sprintf(kindSQL, name))
	if err != nil {
		return sqlsource.Versions{}, err
	}
	if len(rows) == 0 {
		return sqlsource.Versions{}, sqlsource.Stale(fmt.Errorf("%w: %s", connection.ErrNoTable, t.Info.Name))
	}
	rewritten, hasNotValid := rows[0][0].Bool(), rows[0][1].Bool()
	if rewritten {
		return sqlsource.Versions{}, connection.Errorf(connection.SourceUnavailable, "%q was rewritten after the snapshot began; try again", t.Info.Name)
	}
	more := ""
	if hasNotValid {
		more = ", " + notValidSQL
	}
	signal := fmt.Sprintf(signalSQL, name)
	return sqlsource.Versions{
		Columns: &sqlsource.Version{SQL: fmt.Sprintf(columnsVersionSQL, name, more), Signal: signal},
		Unique:  &sqlsource.Version{SQL: fmt.Sprintf(uniqueVersionSQL, name), Signal: signal},
	}, nil
}

// watchLabels gives a table the version of a column's enum, if it has one or is a list of one.
func watchLabels(t *sqlsource.Table, c *sqlsource.Column, k *catalog, declared uint32) {
	enum := k.underlying(declared)
	if item := k.types[enum].item; item != 0 {
		enum = k.underlying(item)
	}
	if k.types[enum].labels == nil {
		return
	}
	version := &sqlsource.Version{SQL: fmt.Sprintf(labelsSQL, enum)}
	version.Expect(connection.ListValue(sqlsource.Strings(k.types[enum].labels)...))
	if t.Enums == nil {
		t.Enums = map[string]*sqlsource.Version{}
	}
	t.Enums[c.Info.Type] = version
}
