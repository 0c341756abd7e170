package changelog

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/rawsql"
)

type sqlite struct{}

var (
	//go:embed sql/sqlite_log.sql
	sqliteLog string
	//go:embed sql/sqlite_table.sql
	sqliteTable string
)

// sqliteTriggersPerTable is how many triggers sqliteTable makes.
const sqliteTriggersPerTable = 4

func (sqlite) names() names {
	const now = "CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER)"
	return names{
		changes: "riffle_log_changes", settings: "riffle_log_settings", firstParameter: "?", now: now, server: "''",
		prune: fill("DELETE FROM riffle_log_changes WHERE seq < (SELECT max(seq) FROM (SELECT seq, written FROM riffle_log_changes ORDER BY seq LIMIT {pruneSize}), " +
			"riffle_log_settings WHERE written < " + now + " - 1000000 * keep_seconds)"),
	}
}

func (sqlite) label(ctx context.Context, db *rawsql.Database, nameInSQL string) (label, refusal string, _ error) {
	rows, err := db.Query(ctx, `SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name = ?`, connection.TextValue(unquote(nameInSQL)))
	if err != nil || len(rows) == 0 {
		return "", "it is a virtual table, or in another file", err
	}
	return rows[0][0].String(), "", nil
}

// keyPart asks the value for its type, since any column may hold a blob, and JSON cannot.
func (sqlite) keyPart(row string, c keyColumn) string {
	value := row + "." + quote(`"`, c.Name)
	return fmt.Sprintf("%s, iif(typeof(%[2]s) = 'blob', json_object('hex', hex(%[2]s)), %[2]s)", literal(c.Name), value)
}

func (d sqlite) install(_ context.Context, _ *rawsql.Database, tables []*table, keepSeconds int64) (string, error) {
	names := d.names()
	var triggers strings.Builder
	for _, t := range tables {
		triggers.WriteString(fill(sqliteTable, "name", t.shortName(), "table", t.nameInSQL, "label", literal(t.label), "now", names.now,
			"old", t.keyParts(d, "OLD"), "new", t.keyParts(d, "NEW")))
	}
	return fill(sqliteLog, "now", names.now, "prune", names.prune, "keep", fmt.Sprint(keepSeconds), "triggers", triggers.String()), nil
}

const sqliteOwnTriggers = `FROM sqlite_schema t WHERE type = 'trigger' AND name GLOB 'riffle_log_*'`

func (sqlite) uninstall(ctx context.Context, db *rawsql.Database) (string, error) {
	rows, err := db.Query(ctx, "SELECT name "+sqliteOwnTriggers+" ORDER BY 1")
	var drops strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&drops, "DROP TRIGGER IF EXISTS %s;\n", quote(`"`, row[0].String()))
	}
	return "BEGIN;\n" + drops.String() + "DROP TABLE IF EXISTS riffle_log_changes;\nDROP TABLE IF EXISTS riffle_log_settings;\nCOMMIT;\n", err
}

func (sqlite) installed(ctx context.Context, db *rawsql.Database) (bool, error) {
	rows, err := db.Query(ctx, "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name IN ('riffle_log_changes', 'riffle_log_settings')")
	return len(rows) == 2, err
}

// triggers takes the file's schema version as each table's, since nothing else shows that a trigger was gone for a while.
func (sqlite) triggers(ctx context.Context, db *rawsql.Database) ([]triggered, error) {
	rows, err := db.Query(ctx, `SELECT tbl_name, group_concat(sql), count(*), (SELECT schema_version FROM pragma_schema_version),
		EXISTS (SELECT 1 FROM pragma_index_list(t.tbl_name) i, pragma_index_xinfo(i.name) c
			WHERE i."unique" AND (i.origin <> 'pk' OR c.key AND c.coll <> 'BINARY')) `+sqliteOwnTriggers+` GROUP BY tbl_name`)
	var found []triggered
	for _, row := range rows {
		name := row[0].String()
		t := triggered{nameInSQL: quote("`", name), label: name, bodies: row[1].String(), complete: row[2].Int() >= sqliteTriggersPerTable, definition: row[3].String()}
		if row[4].Int() != 0 {
			t.unlogged = "REPLACE can delete a row of another key through one of its unique indexes, which fires no trigger"
		}
		found = append(found, t)
	}
	return found, err
}

func (sqlite) entries(ranges []Gap, limit int) (string, []connection.Value) {
	return entriesBetween(ranges, limit)
}

func (sqlite) checkHead(head) error { return nil }

func (sqlite) firstGaps(head) []Gap { return nil }

func (sqlite) checkFirstGaps(context.Context, *rawsql.Database, head) error { return nil }

func (sqlite) stillOpen(context.Context, *rawsql.Database, head, []Gap) ([]Gap, error) {
	return nil, nil
}
