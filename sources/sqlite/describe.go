package sqlite

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

const (
	tablesSQL = `SELECT name, type, schema, wr FROM pragma_table_list
WHERE schema <> 'temp' AND type <> 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
AND (?1 = '' OR iif(schema = 'main', name, schema || '.' || name) = ?1 COLLATE NOCASE)`

	columnsSQL = `SELECT name, type, "notnull", pk FROM pragma_table_xinfo(?, ?) WHERE hidden <> 1 ORDER BY cid`

	indexesSQL = `SELECT l.name, l."unique", l.origin, l.partial, x.name, x."desc", x.coll, x."key", x.cid
FROM pragma_index_list(?1, ?2) l, pragma_index_xinfo(l.name, ?2) x ORDER BY l.name, x.seqno`

	// A reference spells names in any case, and may leave out the columns of the primary key.
	foreignKeysSQL = `SELECT f.id, f."from", t.name, c.name
FROM pragma_foreign_key_list(?1, ?2) f, pragma_table_list(f."table") t, pragma_table_xinfo(t.name, ?2) c
WHERE t.schema = ?2 AND iif(f."to" IS NULL, c.pk = f.seq + 1, c.name = f."to" COLLATE NOCASE) ORDER BY f.id DESC, f.seq`
)

func (e engine) Describe(ctx context.Context, name string) ([]*sqlsource.Table, error) {
	rows, err := sqlsource.All(ctx, e, tablesSQL, name)
	if err != nil {
		return nil, err
	}
	var tables []*sqlsource.Table
	for _, row := range rows {
		t, err := e.describe(ctx, row[2].String(), row[0].String(), row[1].String(), row[3].Bool())
		if name == "" && errors.Is(err, sqlsource.ErrStale) {
			continue // a broken view, or a virtual table of a module that is not here
		}
		if err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func qualified(schema, name string) string {
	if schema == "main" {
		return name
	}
	return schema + "." + name
}

func quoted(schema, name string) string {
	if schema == "main" {
		return dialect.Quote(name)
	}
	return dialect.Quote(schema) + "." + dialect.Quote(name)
}

func (e engine) describe(ctx context.Context, schema, name, kind string, withoutRowID bool) (*sqlsource.Table, error) {
	var columns, indexes, foreignKeys [][]connection.Value
	err := e.Run(ctx, []sqlsource.Statement{
		sqlsource.Gather(&columns, columnsSQL, name, schema),
		sqlsource.Gather(&indexes, indexesSQL, name, schema),
		sqlsource.Gather(&foreignKeys, foreignKeysSQL, name, schema),
	})
	if err != nil {
		return nil, err
	}
	t := &sqlsource.Table{SQL: quoted(schema, name), Info: connection.Table{Name: qualified(schema, name), View: kind == "view"}}
	switch kind {
	case "view":
		t.Indirect, t.NoIndex = true, "a view cannot have an index; index the table under it"
	case "virtual":
		t.Indirect, t.NoIndex = true, "a virtual table cannot have an index"
	}
	if err := e.addColumns(ctx, t, columns); err != nil {
		return nil, err
	}
	hasRowID := kind == "table" && !withoutRowID
	if hasRowID {
		addRowID(t, indexes)
	}
	addIndexes(t, indexes)
	if hasRowID {
		markNullableKeys(t, columns)
	}
	for rows := range sqlsource.Runs(foreignKeys) {
		key := connection.ForeignKey{Table: qualified(schema, rows[0][2].String())}
		for _, row := range rows {
			key.Columns = append(key.Columns, row[1].String())
			key.To = append(key.To, row[3].String())
		}
		t.Info.ForeignKeys = append(t.Info.ForeignKeys, key)
		if err := e.addReferences(ctx, t, key, quoted(schema, rows[0][2].String())); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (e engine) addColumns(ctx context.Context, t *sqlsource.Table, rows [][]connection.Value) error {
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = dialect.Quote(row[0].String())
	}
	collations, err := e.collations(ctx, t.SQL, names...)
	if err != nil {
		return err
	}
	for i, row := range rows {
		c := newColumn(names[i], row[1].String(), collations[i])
		c.Info.Name, c.Info.Nullable = row[0].String(), !row[2].Bool() && !row[3].Bool()
		t.Columns = append(t.Columns, c)
	}
	slices.SortFunc(rows, func(a, b []connection.Value) int { return cmp.Compare(a[3].Int(), b[3].Int()) })
	for _, row := range rows {
		if row[3].Bool() {
			t.Info.PrimaryKey = append(t.Info.PrimaryKey, row[0].String())
		}
	}
	return nil
}

// collations finds the collations of expressions, which no pragma gives. A column of a union takes the
// collation of its first member, so it shows how that compares a letter.
func (e engine) collations(ctx context.Context, table string, expressions ...string) ([]string, error) {
	var trials, named, letters []string
	for i, sql := range expressions {
		name := "_" + strconv.Itoa(i)
		trials = append(trials, "CASE "+name+" WHEN 'A' THEN '"+noCase+"' WHEN 'a ' THEN '"+trimmed+"' ELSE iif(hex('a') = '61', '"+binary+"', '"+wide+"') END")
		named = append(named, sql+" AS "+name)
		letters = append(letters, "'a'")
	}
	rows, err := sqlsource.All(ctx, e, "SELECT "+strings.Join(trials, ", ")+" FROM (SELECT "+strings.Join(named, ", ")+
		" FROM "+table+" WHERE 0 UNION ALL SELECT "+strings.Join(letters, ", ")+")")
	var collations []string
	switch {
	case err == nil:
		for _, v := range rows[len(rows)-1] {
			collations = append(collations, v.String())
		}
	case !strings.Contains(err.Error(), "no such collation sequence"):
		return nil, err
	case len(expressions) == 1:
		collations = []string{foreign}
	default:
		for _, sql := range expressions {
			one, err := e.collations(ctx, table, sql)
			if err != nil {
				return nil, err
			}
			collations = append(collations, one...)
		}
	}
	return collations, nil
}

// rowID is the name that plans give to the table's own order.
const rowID = "INTEGER PRIMARY KEY"

func addIndexes(t *sqlsource.Table, rows [][]connection.Value) {
	ascending := connection.Direction{NullsFirst: true}
	// A primary key with no index of its own is the rowid.
	var alias []connection.Key
	if len(t.Info.PrimaryKey) == 1 && !t.Indirect && !slices.ContainsFunc(rows, func(row []connection.Value) bool { return row[2].String() == "pk" }) {
		alias = []connection.Key{{Column: connection.Column{Name: t.Info.PrimaryKey[0]}, Direction: ascending}}
		t.AddIndex(connection.Index{Name: rowID, Keys: alias, Unique: true}, " NOT INDEXED", nil, dialect.Quote)
	}
	switch {
	case t.Unlisted == nil:
	case alias != nil:
		t.Unlisted.SQL = dialect.Quote(t.Info.PrimaryKey[0])
	default:
		alias = []connection.Key{{Column: connection.Column{Name: rowIDColumn}, Direction: ascending}}
		own := []sqlsource.IndexKey{{SQL: t.Unlisted.SQL, Direction: ascending}}
		t.Indexes = append(t.Indexes, &sqlsource.Index{Name: rowID, Keys: own, Unique: 1, Hint: " NOT INDEXED"})
	}
	for parts := range sqlsource.Runs(rows) {
		index := connection.Index{Name: parts[0][0].String(), Unique: parts[0][1].Bool()}
		var tail []connection.Key
		for _, part := range parts {
			c, own := t.Named(part[4].String()), part[7].Bool()
			if part[8].Int() == -1 {
				tail = append(tail, alias...)
				break
			}
			if part[3].Bool() || part[4].IsNull() || c == nil || !strings.EqualFold(strings.Fields(c.Collate)[0], part[6].String()) {
				index.Unique = index.Unique && !own
				break
			}
			key := connection.Key{Column: connection.Column{Name: c.Info.Name}, Direction: ascending}
			if part[5].Bool() {
				key.Direction = ascending.Reversed()
			}
			if own {
				index.Keys = append(index.Keys, key)
			} else {
				tail = append(tail, key)
			}
		}
		t.AddIndex(index, indexedBy(index.Name), tail, dialect.Quote)
	}
}

func indexedBy(index string) string { return " INDEXED BY " + dialect.Quote(index) }
