package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// In each statement, {} stands for the test of the database's and the table's names.
const (
	tablesSQL = `SELECT table_name, table_type, engine, table_comment
FROM information_schema.tables WHERE table_schema {} AND table_type <> 'SEQUENCE'`

	columnsSQL = `SELECT table_name, column_name, data_type, column_type, numeric_precision, coalesce(numeric_scale, datetime_precision),
	collation_name, is_nullable, column_comment, generation_expression
FROM information_schema.columns WHERE table_schema {} ORDER BY ordinal_position`

	// The last column says whether the part is in the order of a whole column.
	indexesSQL = `SELECT index_name, table_name, non_unique, column_name, collation,
	index_type = 'BTREE' AND sub_part IS NULL AND column_name IS NOT NULL, index_type = 'BTREE'
FROM information_schema.statistics WHERE table_schema {} AND %visible ORDER BY index_name, seq_in_index`

	foreignKeysSQL = `SELECT constraint_name, table_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name,
	referenced_table_schema = database()
FROM information_schema.key_column_usage WHERE table_schema {} AND referenced_table_name IS NOT NULL ORDER BY constraint_name, ordinal_position`

	// MariaDB's JSON is text with a check.
	checksSQL = `SELECT table_name, check_clause FROM information_schema.check_constraints WHERE constraint_schema {}`
)

func (e engine) Describe(ctx context.Context, name string) ([]*sqlsource.Table, error) {
	tables, err := e.describe(ctx, "", name)
	if database, table, ok := strings.Cut(name, "."); ok && err == nil && len(tables) == 0 && database != "" && table != "" {
		return e.describe(ctx, database, table)
	}
	return tables, err
}

// description holds the rows of each statement, by table.
type description struct {
	columns, indexes, foreignKeys, checks map[string][][]connection.Value
}

// describe reads one table or all, of a database or of the current one.
func (e engine) describe(ctx context.Context, database, name string) ([]*sqlsource.Table, error) {
	f, err := e.flavor(ctx)
	if err != nil {
		return nil, err
	}
	test, args := "= database()", []string(nil)
	if database != "" {
		test, args = "= ?", []string{database}
	}
	if name != "" {
		test, args = test+" AND table_name = ?", append(args, name)
	}
	visible := "is_visible = 'YES'"
	if f == mariaDB {
		visible = "ignored = 'NO'"
	}
	fill := strings.NewReplacer("{}", test, "%visible", visible).Replace
	byTable := func(into *map[string][][]connection.Value, column int, sql string) sqlsource.Statement {
		*into = map[string][][]connection.Value{}
		return sqlsource.Statement{SQL: fill(sql), Args: sqlsource.Strings(args), Row: func(row []connection.Value) error {
			table := row[column].String()
			(*into)[table] = append((*into)[table], slices.Clone(row))
			return nil
		}}
	}
	var d description
	var rows [][]connection.Value
	statements := []sqlsource.Statement{
		sqlsource.Gather(&rows, fill(tablesSQL), args...),
		byTable(&d.columns, 0, columnsSQL), byTable(&d.indexes, 1, indexesSQL), byTable(&d.foreignKeys, 1, foreignKeysSQL),
	}
	if f == mariaDB {
		statements = append(statements, byTable(&d.checks, 0, checksSQL))
	}
	if err := e.Run(ctx, statements); err != nil {
		return nil, err
	}
	var tables []*sqlsource.Table
	for _, row := range rows {
		t := d.table(database, row, f)
		if len(t.Columns) == 0 { // as in a broken view
			continue
		}
		if f == mariaDB {
			if err := e.markJSON(ctx, t, d.checks[row[0].String()]); err != nil {
				return nil, err
			}
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func (d *description) table(database string, row []connection.Value, f flavor) *sqlsource.Table {
	name := row[0].String()
	t := &sqlsource.Table{SQL: dialect.Quote(name)}
	f.adapt(t)
	t.Info = connection.Table{Name: name, Comment: textOf(row[3]), View: strings.HasSuffix(row[1].String(), "VIEW")}
	if database != "" {
		t.SQL, t.Info.Name = dialect.Quote(database)+"."+t.SQL, database+"."+name
	}
	if t.Info.View {
		t.Info.Comment, t.Indirect, t.NoIndex = "", true, "a view cannot have an index; index the table under it"
	}
	var rowEnd string
	for _, column := range d.columns[name] {
		sql := dialect.Quote(column[1].String())
		c := newColumn(sql, declared{column[2].String(), column[3].String(), int(column[4].Int()), int(column[5].Int()), textOf(column[6])}, f)
		c.Info.Name, c.Info.Nullable, c.Info.Comment = column[1].String(), column[7].String() == "YES", textOf(column[8])
		if textOf(column[9]) == "ROW END" {
			rowEnd = c.Info.Name
		}
		t.Columns = append(t.Columns, c)
	}
	addIndexes(t, d.indexes[name], row[2].String() == "InnoDB", rowEnd)
	for parts := range sqlsource.Runs(d.foreignKeys[name]) {
		key := connection.ForeignKey{Table: parts[0][4].String()}
		if !parts[0][6].Bool() {
			key.Table = parts[0][3].String() + "." + key.Table
		}
		for _, part := range parts {
			key.Columns, key.To = append(key.Columns, part[2].String()), append(key.To, part[5].String())
		}
		t.Info.ForeignKeys = append(t.Info.ForeignKeys, key)
	}
	return t
}

// textOf gives empty text for NULL.
func textOf(v connection.Value) string {
	if v.IsNull() {
		return ""
	}
	return v.String()
}

const primary = "PRIMARY"

// addIndexes knows that in a clustered table, an index that is not unique ends in the primary key.
//
// In a table with system versioning, MariaDB adds the column rowEnd to each unique index. It is the same
// in all current rows, which are the only ones read, so it is no part of a row's identity.
func addIndexes(t *sqlsource.Table, rows [][]connection.Value, clustered bool, rowEnd string) {
	var indexes []connection.Index
	var tail []connection.Key
	for parts := range sqlsource.Runs(rows) {
		if !parts[0][6].Bool() {
			continue
		}
		index := connection.Index{Name: parts[0][0].String()}
		var period []connection.Key
		if last := len(parts) - 1; last > 0 && rowEnd != "" && !parts[0][2].Bool() && textOf(parts[last][3]) == rowEnd {
			parts = parts[:last]
			period = []connection.Key{{Column: connection.Column{Name: rowEnd}, Direction: connection.Direction{NullsFirst: true}}}
		}
		for i, part := range parts {
			if index.Name == primary {
				t.Info.PrimaryKey = append(t.Info.PrimaryKey, part[3].String())
			}
			if descending := part[4].String() == "D"; len(index.Keys) == i && part[5].Bool() {
				direction := connection.Direction{Descending: descending, NullsFirst: !descending}
				index.Keys = append(index.Keys, connection.Key{Column: connection.Column{Name: part[3].String()}, Direction: direction})
			}
		}
		whole := len(index.Keys) == len(parts)
		index.Unique = whole && !parts[0][2].Bool()
		if !whole {
			period = nil
		}
		switch {
		case index.Name == primary && clustered:
			tail = slices.Concat(index.Keys, period)
			fallthrough
		case index.Unique || !whole:
			t.AddIndex(index, force(index.Name), period, dialect.Quote)
		default:
			indexes = append(indexes, index)
		}
	}
	for _, index := range indexes {
		t.AddIndex(index, force(index.Name), tail, dialect.Quote)
	}
}

func force(indexes ...string) string {
	quoted := make([]string, len(indexes))
	for i, name := range indexes {
		quoted[i] = dialect.Quote(name)
	}
	return " FORCE INDEX (" + strings.Join(quoted, ", ") + ")"
}
