package postgres

import (
	"context"
	"fmt"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Each of these two defines chosen, the tables to describe, and goes in front of each statement below.
const (
	allTables = `WITH RECURSIVE chosen AS MATERIALIZED (
	SELECT c.* FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
	AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
	AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
	AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'))`

	// A dot may be part of the table's own name.
	oneTable = `WITH RECURSIVE chosen AS MATERIALIZED (
	SELECT c.* FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relname = ANY (ARRAY[$1::text, substr($1, strpos($1, '.') + 1)]::name[]) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
	AND (c.relname = $1 AND pg_table_is_visible(c.oid) OR n.nspname || '.' || c.relname = $1)
	AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
	ORDER BY c.relname <> $1 LIMIT 1)`

	// tableName spells the table c as a query takes it.
	tableName = `CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text
	ELSE (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace) || '.' || c.relname END`

	// Since PostgreSQL 18, NOT NULL can be NOT VALID: the rows that were there already may hold NULL.
	notNullSQL = `a.attnotnull AND NOT EXISTS (
		SELECT FROM pg_constraint WHERE conrelid = a.attrelid AND contype = 'n' AND NOT convalidated AND conkey[1] = a.attnum)`

	// These spell the table c in SQL: with its schema only where the search path needs that, and always.
	shortName     = `c.oid::regclass::text`
	qualifiedName = `(SELECT format('%I.%I', nspname, c.relname) FROM pg_namespace WHERE oid = c.relnamespace)`

	// %s is one of those two.
	tablesSQL = `
SELECT c.oid, ` + tableName + `, %s, c.relkind::text, c.relhassubclass,
	coalesce((SELECT description FROM pg_description WHERE objoid = c.oid AND classoid = 'pg_class'::regclass AND objsubid = 0), ''),
	row_security_active(c.oid)
FROM chosen c`

	columnsSQL = `
SELECT c.oid, a.attname, a.atttypid, a.attcollation, format_type(a.atttypid, a.atttypmod), ` + notNullSQL + `,
	coalesce((SELECT description FROM pg_description WHERE objoid = c.oid AND classoid = 'pg_class'::regclass AND objsubid = a.attnum), ''),
	greatest(a.attndims, (SELECT typndims FROM pg_type WHERE oid = a.atttypid))
FROM chosen c JOIN pg_attribute a ON a.attrelid = c.oid
WHERE a.attnum > 0 AND NOT a.attisdropped AND has_column_privilege(c.oid, a.attnum, 'SELECT') ORDER BY c.oid, a.attnum`

	usedSQL = `, used(type, "collate") AS (SELECT DISTINCT atttypid, attcollation FROM chosen c JOIN pg_attribute a ON a.attrelid = c.oid)`

	// The last column but one says whether the part is in the order of its column or expression. 403 is btree.
	indexesSQL = `
SELECT i.indexrelid, c.oid, x.relname, i.indisprimary, i.indisunique, coalesce(a.attname, ''),
	CASE WHEN a.attname IS NULL THEN pg_get_indexdef(i.indexrelid, k + 1, true) ELSE '' END, i.indoption[k],
	i.indisvalid AND i.indpred IS NULL AND x.relam = 403 AND (SELECT opcdefault FROM pg_opclass WHERE oid = i.indclass[k])
		AND coalesce(i.indcollation[k] = a.attcollation, i.indcollation[k] IN (0, 100)),
	i.indimmediate
FROM chosen c JOIN pg_index i ON i.indrelid = c.oid JOIN pg_class x ON x.oid = i.indexrelid
CROSS JOIN generate_series(0, i.indnkeyatts - 1) k
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[k]
ORDER BY x.relname, i.indexrelid, k`

	// A key into a partitioned table has a copy for each partition.
	foreignKeysSQL = `
SELECT f.conrelid, ` + tableName + `,
	ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = f.conrelid AND attnum = ANY (f.conkey) ORDER BY array_position(f.conkey, attnum)),
	ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = f.confrelid AND attnum = ANY (f.confkey) ORDER BY array_position(f.confkey, attnum))
FROM chosen t JOIN pg_constraint f ON f.conrelid = t.oid JOIN pg_class c ON c.oid = f.confrelid
WHERE f.contype = 'f' AND (f.conparentid = 0 OR NOT c.relispartition) ORDER BY f.conkey, f.conname`
)

// hiddenTest keeps newer versions of PostgreSQL from taking a foreign table's NOT NULL at its word.
// A remote server gets the subquery's value as a parameter, so it can still use an index.
const hiddenTest = "({}) = (SELECT true)"

func (e engine) Describe(ctx context.Context, name string) ([]*sqlsource.Table, error) {
	return e.describe(ctx, name, shortName)
}

func (e engine) describe(ctx context.Context, name, spelling string) ([]*sqlsource.Table, error) {
	with, args := allTables, []string(nil)
	if name != "" {
		with, args = oneTable, []string{name}
	}
	var k catalog
	var tables, columns, indexes, foreignKeys [][]connection.Value
	err := e.Run(ctx, append([]sqlsource.Statement{
		sqlsource.Gather(&tables, with+fmt.Sprintf(tablesSQL, spelling), args...),
		sqlsource.Gather(&columns, with+columnsSQL, args...),
		sqlsource.Gather(&indexes, with+indexesSQL, args...),
		sqlsource.Gather(&foreignKeys, with+foreignKeysSQL, args...),
	}, k.statements(with+usedSQL, args...)...)) // last, so that no column is newer than the types
	if err != nil {
		return nil, err
	}
	all, byOID := make([]*sqlsource.Table, len(tables)), map[connection.Value]*sqlsource.Table{}
	// INHERITS gives a table rows that its constraints do not bind: a child escapes its unique indexes, and may allow NULL.
	inherited, foreign := map[*sqlsource.Table]bool{}, map[*sqlsource.Table]bool{}
	for i, row := range tables {
		all[i] = newTable(row)
		byOID[row[0]] = all[i]
		inherited[all[i]] = row[3].String() == "r" && row[4].Bool()
		foreign[all[i]] = row[3].String() == "f"
	}
	for _, row := range columns {
		if t := byOID[row[0]]; t != nil {
			c := k.column(dialect.Quote(row[1].String()), oid(row[2]), oid(row[3]))
			c.Info.Name = row[1].String()
			c.Info.Type = row[4].String()
			c.Info.Nullable = !row[5].Bool()
			c.Info.Comment = row[6].String()
			c.Info.Dimensions = int(row[7].Int())
			c.Unenforced = !c.Info.Nullable && (inherited[t] || foreign[t])
			if c.Unenforced && foreign[t] {
				c.NullTest = hiddenTest
			}
			t.Columns = append(t.Columns, c)
			watchLabels(t, c, &k, oid(row[2]))
		}
	}
	for parts := range sqlsource.Runs(indexes) {
		if t := byOID[parts[0][1]]; t != nil {
			addIndex(t, parts, inherited[t])
		}
	}
	for _, row := range foreignKeys {
		if t := byOID[row[0]]; t != nil {
			t.Info.ForeignKeys = append(t.Info.ForeignKeys, connection.ForeignKey{Table: row[1].String(), Columns: names(row[2]), To: names(row[3])})
		}
	}
	return all, nil
}

func newTable(row []connection.Value) *sqlsource.Table {
	kind := row[3].String()
	t := &sqlsource.Table{SQL: row[2].String(), Indirect: row[4].Bool(), HasPolicy: row[6].Bool()}
	t.Info = connection.Table{Name: row[1].String(), Comment: row[5].String(), View: kind == "v" || kind == "m"}
	switch kind {
	case "v":
		t.Indirect, t.NoIndex = true, "a view cannot have an index; index the table under it"
	case "f":
		t.NoIndex = "the indexes of a foreign table cannot be seen; make its server a source of its own"
	}
	return t
}

func addIndex(t *sqlsource.Table, parts [][]connection.Value, inherited bool) {
	index := connection.Index{Name: parts[0][2].String()}
	for i, part := range parts {
		column, options := connection.Column{Name: part[5].String(), SQL: part[6].String()}, part[7].Int()
		if part[3].Bool() {
			t.Info.PrimaryKey = append(t.Info.PrimaryKey, column.Name)
		}
		if len(index.Keys) == i && part[8].Bool() {
			direction := connection.Direction{Descending: options&1 != 0, NullsFirst: options&2 != 0}
			index.Keys = append(index.Keys, connection.Key{Column: column, Direction: direction})
		}
	}
	index.Unique = parts[0][4].Bool() && len(index.Keys) == len(parts)
	t.AddIndex(index, "", nil, dialect.Quote)
	if index.Unique {
		// A trigger checks a deferrable constraint, and does not fire for rows that logical replication writes.
		deferrable := !parts[0][9].Bool()
		t.Indexes[len(t.Indexes)-1].Unenforced = inherited || deferrable
	}
}
