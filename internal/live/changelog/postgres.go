package changelog

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/rawsql"
)

// postgres keeps the log in a schema of its own, which default privileges on "public" do not reach.
type postgres struct{}

var (
	//go:embed sql/postgres_log.sql
	postgresLog string
	//go:embed sql/postgres_table.sql
	postgresTable string
)

func (postgres) names() names {
	return names{
		changes: "riffle_log.changes", settings: "riffle_log.settings", firstParameter: "$1::bigint",
		now:    "(date_part('epoch', now()) * 1000000)::bigint",
		server: "pg_is_in_recovery() || ':' || pg_current_snapshot()",
		prune:  "SELECT riffle_log.prune()",
	}
}

func (postgres) label(ctx context.Context, db *rawsql.Database, nameInSQL string) (label, refusal string, _ error) {
	rows, err := db.Query(ctx, `SELECT format('%I.%I', nspname, relname), relkind IN ('r', 'p')
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1::text::regclass`, connection.TextValue(nameInSQL))
	if err != nil {
		return "", "", err
	}
	label = rows[0][0].String()
	if !rows[0][1].Bool() {
		refusal = "its rows are on another server"
	} else if strings.ContainsFunc(label, endsQuoting) {
		refusal = "its schema's name has a backslash, a dollar sign or a control character"
	}
	return label, refusal, nil
}

func (postgres) keyPart(row string, c keyColumn) string {
	value := row + "." + quote(`"`, c.Name)
	if c.Type == "bytea" {
		value = "json_build_object('hex', encode(" + value + ", 'hex'))"
	}
	return literal(c.Name) + ", " + value
}

func (d postgres) install(ctx context.Context, db *rawsql.Database, tables []*table, keepSeconds int64) (string, error) {
	user, err := db.Query(ctx, "SELECT quote_ident(session_user)")
	if err != nil {
		return "", err
	}
	var triggers strings.Builder
	for _, t := range tables {
		triggers.WriteString(fill(postgresTable, "name", t.shortName(), "table", t.label, "label", literal(t.label),
			"old", t.keyParts(d, "OLD"), "new", t.keyParts(d, "NEW")))
	}
	return fill(postgresLog, "now", d.names().now, "keep", fmt.Sprint(keepSeconds), "user", user[0][0].String(), "triggers", triggers.String()), nil
}

// uninstall frees the tables one at a time, and the log last. Locking them all at once could deadlock with a writer.
func (postgres) uninstall(ctx context.Context, db *rawsql.Database) (string, error) {
	functions, err := db.Query(ctx, `SELECT quote_ident(proname) FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
		WHERE nspname = 'riffle_log' AND prorettype = 'trigger'::regtype ORDER BY 1`)
	var script strings.Builder
	script.WriteString("-- The triggers go with their functions.\n")
	for _, row := range functions {
		fmt.Fprintf(&script, "BEGIN; DROP FUNCTION IF EXISTS riffle_log.%s() CASCADE; COMMIT;\n", row[0].String())
	}
	return script.String() + "DROP SCHEMA IF EXISTS riffle_log CASCADE;\n", err
}

func (postgres) installed(ctx context.Context, db *rawsql.Database) (bool, error) {
	rows, err := db.Query(ctx, `SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = 'riffle_log' AND relname IN ('changes', 'settings')
		AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')`)
	return len(rows) == 2, err
}

// postgresTriggers gives a row for each table with triggers. A version takes in the files of its partitions, since
// emptying, attaching or detaching one fires no trigger, and the xmin of each trigger, which shows if it was ever off.
const postgresTriggers = `
SELECT c.oid::regclass::text, format('%I.%I', n.nspname, c.relname), p.prosrc, tree.enabled,
	c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid), tree.has_foreign,
	columns.names, concat_ws(' ', tree.files, columns.types, p.xmin, c.relpersistence)
FROM pg_namespace own JOIN pg_proc p ON p.pronamespace = own.oid
JOIN pg_depend d ON d.refclassid = 'pg_proc'::regclass AND d.refobjid = p.oid AND d.classid = 'pg_trigger'::regclass
JOIN pg_trigger t ON t.oid = d.objid AND t.tgname = 'riffle_log_rows' AND t.tgparentid = 0
JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (
	WITH RECURSIVE parts(oid) AS (
		SELECT c.oid UNION ALL SELECT inhrelid FROM parts JOIN pg_inherits ON inhparent = parts.oid WHERE c.relkind = 'p')
	SELECT bool_and(coalesce(g.tgenabled IN ('O', 'A'), false)) AS enabled, bool_or(part.relkind = 'f') AS has_foreign,
		string_agg(concat_ws(':', part.oid, part.relfilenode, g.xmin), ' ' ORDER BY part.oid) AS files
	FROM parts JOIN pg_class part USING (oid) LEFT JOIN pg_trigger g ON g.tgrelid = part.oid AND g.tgname = 'riffle_log_rows') tree,
LATERAL (
	SELECT array_agg(attname::text) AS names, string_agg(concat_ws(':', attnum, attname, atttypid), ' ' ORDER BY attnum) AS types
	FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) columns
WHERE own.nspname = 'riffle_log'`

func (postgres) triggers(ctx context.Context, db *rawsql.Database) ([]triggered, error) {
	rows, err := db.Query(ctx, postgresTriggers)
	var found []triggered
	for _, row := range rows {
		t := triggered{nameInSQL: row[0].String(), label: row[1].String(), bodies: row[2].String(), complete: row[3].Bool(), definition: row[7].String()}
		if row[4].Bool() {
			t.unlogged = "other tables inherit from it, and their changes fire no trigger of its own"
		} else if row[5].Bool() {
			t.unlogged = "one of its partitions is on another server"
		}
		for _, name := range row[6].Items() {
			t.columns = append(t.columns, name.String())
		}
		found = append(found, t)
	}
	return found, err
}

func (postgres) entries(ranges []Gap, limit int) (string, []connection.Value) {
	var from, to []connection.Value
	for _, r := range ranges {
		from = append(from, connection.IntValue(r.From))
		to = append(to, connection.IntValue(r.To))
	}
	return fmt.Sprintf(`SELECT c.* FROM unnest($2::bigint[], $3::bigint[]) r(low, high),
	LATERAL (SELECT * FROM riffle_log.changes WHERE seq BETWEEN low AND high ORDER BY seq LIMIT %[1]d) c ORDER BY seq LIMIT %[1]d`, limit),
		[]connection.Value{connection.ListValue(from...), connection.ListValue(to...)}
}

// snapshot says which transactions had ended when a statement began.
type snapshot struct {
	// All below xmin had, and none from xmax on.
	xmin, xmax int64
	// running lists the exceptions between the two. A standby does not list them all.
	running []int64
	standby bool
}

// snapshotOf reads "false:10:20:12,15".
func snapshotOf(h head) snapshot {
	recovery, rest, _ := strings.Cut(h.server, ":")
	var ids []int64
	for field := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == ':' || r == ',' }) {
		id, _ := strconv.ParseInt(field, 10, 64) // the server wrote it
		ids = append(ids, id)
	}
	return snapshot{xmin: ids[0], xmax: ids[1], running: ids[2:], standby: recovery == "true"}
}

func (postgres) checkHead(h head) error {
	if h.newest.seq >= snapshotOf(h).xmax {
		return errors.New("it was restored from another server's dump; run the script of riffle triggers again")
	}
	return nil
}

func (postgres) firstGaps(h head) []Gap {
	return snapshotOf(h).open([]Gap{{From: h.oldest + 1, To: h.newest.seq - 1, Since: h.now}})
}

func (postgres) checkFirstGaps(context.Context, *rawsql.Database, head) error { return nil }

func (postgres) stillOpen(_ context.Context, _ *rawsql.Database, h head, gaps []Gap) ([]Gap, error) {
	return snapshotOf(h).open(gaps), nil
}

// open returns the parts of gaps, which are below xmax, whose transactions may be running.
func (s snapshot) open(gaps []Gap) []Gap {
	var open []Gap
	for _, gap := range gaps {
		if s.standby {
			gap.From = max(gap.From, s.xmin)
			if gap.From <= gap.To {
				open = append(open, gap)
			}
			continue
		}
		first, _ := slices.BinarySearch(s.running, gap.From)
		for _, id := range s.running[first:] {
			if id > gap.To {
				break
			}
			open = append(open, Gap{id, id, gap.Since})
		}
	}
	return open
}
