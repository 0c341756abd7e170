package postgres

import (
	"context"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// caveatsSQL gives a table's short and qualified names, the key of a finding, and for "unindexed" the columns.
// Findings hold for the current role. Those that caveatsByKey lacks matter only under a session.
//
// Under row security, the planner uses a condition to seek in an index only if its operator is LEAKPROOF.
// Those of integers, text, times and UUIDs are. Those of numeric and of enums are not. 403 is btree.
const caveatsSQL = `WITH RECURSIVE listed AS MATERIALIZED (
	SELECT c.oid, c.relkind, c.relpersistence, c.relispartition, c.relrowsecurity AND row_security_active(c.oid) AS secured,
		c.relrowsecurity, c.relname, n.nspname
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
	AND has_schema_privilege(n.oid, 'USAGE')
), unfilled(oid) AS (
	SELECT oid FROM pg_class WHERE NOT relispopulated
	UNION SELECT r.ev_class FROM unfilled u
	JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = u.oid AND d.classid = 'pg_rewrite'::regclass
	JOIN pg_rewrite r ON r.oid = d.objid JOIN pg_class v ON v.oid = r.ev_class AND v.relkind = 'v'
), above(oid, kind, exposes) AS (
	SELECT oid, relkind, false FROM pg_class WHERE relrowsecurity
	UNION SELECT v.oid, v.relkind, a.exposes OR v.relkind = 'm' OR a.kind <> 'v' AND NOT EXISTS (
		SELECT FROM pg_options_to_table(v.reloptions) WHERE CASE option_name WHEN 'security_invoker' THEN option_value::boolean END)
	FROM above a
	JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = a.oid AND d.classid = 'pg_rewrite'::regclass
	JOIN pg_rewrite r ON r.oid = d.objid JOIN pg_class v ON v.oid = r.ev_class AND v.relkind IN ('v', 'm')
), policies AS (
	SELECT polrelid, polpermissive, pg_get_expr(polqual, polrelid) = 'true' AS open FROM pg_policy
	WHERE polcmd IN ('r', '*') AND polqual IS NOT NULL
	AND EXISTS (SELECT FROM unnest(polroles) r WHERE CASE r WHEN 0 THEN true ELSE pg_has_role(r, 'USAGE') END)
), access AS (
	SELECT l.oid, count(*) FILTER (WHERE polpermissive) = 0 AS no_rows,
		count(*) FILTER (WHERE polpermissive AND open) > 0 AND count(*) FILTER (WHERE NOT polpermissive AND NOT open) = 0 AS all_rows
	FROM listed l LEFT JOIN policies ON polrelid = l.oid WHERE l.secured GROUP BY l.oid
), typed(oid, name, type) AS (
	SELECT attrelid, attname, atttypid FROM access JOIN pg_attribute ON attrelid = access.oid WHERE attnum > 0 AND NOT attisdropped
	UNION ALL SELECT typed.oid, typed.name, t.typbasetype FROM typed JOIN pg_type t ON t.oid = typed.type AND t.typtype = 'd'
), leakproof AS MATERIALIZED (
	SELECT type FROM (SELECT DISTINCT type FROM typed) t WHERE (
		SELECT p.proleakproof FROM pg_opclass o
		JOIN pg_amop a ON a.amopfamily = o.opcfamily AND a.amoplefttype = o.opcintype AND a.amoprighttype = o.opcintype AND a.amopstrategy = 1
		JOIN pg_operator x ON x.oid = a.amopopr JOIN pg_proc p ON p.oid = x.oprcode
		WHERE o.opcdefault AND o.opcmethod = 403 AND o.opcintype = ANY (t.type || ARRAY(
			SELECT casttarget FROM pg_cast WHERE castsource = t.type AND castmethod = 'b' AND castcontext = 'i'))
		ORDER BY o.opcintype <> t.type LIMIT 1)
), found(oid, caveat, columns) AS (
	SELECT oid, 'unfilled', NULL::text[] FROM unfilled
	UNION ALL SELECT oid, 'inherited', NULL FROM listed WHERE relkind = 'r' AND oid IN (SELECT inhparent FROM pg_inherits)
	UNION ALL SELECT DISTINCT a.relid::oid, 'foreign', NULL::text[] FROM pg_foreign_table f, pg_partition_ancestors(f.ftrelid) a
	WHERE a.relid <> f.ftrelid AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = f.ftrelid AND attnum > 0 AND attnotnull)
	UNION ALL SELECT oid, 'unlogged', NULL FROM listed WHERE relpersistence = 'u' AND pg_is_in_recovery()
	UNION ALL SELECT oid, CASE WHEN no_rows THEN 'no policy' ELSE 'policy' END, NULL FROM access WHERE NOT all_rows
	UNION ALL SELECT oid, 'unindexed', ARRAY(
		SELECT name::text FROM typed WHERE typed.oid = access.oid GROUP BY name HAVING NOT bool_or(type IN (SELECT type FROM leakproof)))
	FROM access WHERE NOT all_rows
	UNION ALL SELECT oid, 'bypassed', NULL FROM listed WHERE relrowsecurity AND NOT secured
	UNION ALL SELECT oid, 'view', NULL FROM above WHERE exposes
	UNION ALL SELECT p.polrelid, 'immutable', NULL FROM pg_policy p
	JOIN pg_depend d ON d.classid = 'pg_policy'::regclass AND d.objid = p.oid AND d.refclassid = 'pg_proc'::regclass
	JOIN pg_proc f ON f.oid = d.refobjid
	WHERE CASE WHEN f.provolatile = 'i' AND f.prokind = 'f' THEN pg_get_functiondef(f.oid) ~* 'current_setting' END
	UNION ALL SELECT oid, 'readable', NULL FROM listed WHERE has_any_column_privilege(oid, 'SELECT')
	UNION ALL SELECT oid, 'forbidden', NULL FROM listed WHERE NOT relispartition AND NOT has_any_column_privilege(oid, 'SELECT')
	UNION ALL SELECT objid, 'extension', NULL FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e'
)
SELECT CASE WHEN pg_table_is_visible(l.oid) THEN l.relname::text ELSE l.nspname || '.' || l.relname END,
	l.nspname || '.' || l.relname, caveat, columns
FROM found JOIN listed l USING (oid) ORDER BY 1, 3`

var caveatsByKey = map[string]connection.Caveat{
	"unfilled":  {Message: "is or reads a materialized view that has no data yet, so every read fails; run REFRESH MATERIALIZED VIEW"},
	"inherited": {Message: "has child tables (INHERITS), which its unique indexes do not cover, and rows that share a key would fail a page or be skipped; keep keys unique across them, or serve a view of ONLY this table"},
	"foreign":   {Message: "has a foreign partition, whose NOT NULL nothing here enforces, and a walk could miss rows that break it; declare the same NOT NULL where the rows are stored"},
	"unlogged":  {Message: "is unlogged, so every read on this standby fails; read it from the primary, or make it logged"},
	"no policy": {Message: "has row security and no policy for this user, so it reads as empty; give the source a session, add a policy, or give the user BYPASSRLS and use @restrict"},
	"policy":    {Message: "has row security, which without a session sees Riffle's database user and never the caller, so it may read as empty; give the source a session, or check its policies and use @restrict"},
	"bypassed":  {Message: "has row security, which this user is not held to, so every caller sees every row; give the source a session, or use @restrict", Unrestricted: true},
	"unindexed": {Message: "has row security, under which PostgreSQL does not seek by numeric, an enum or most expressions, so deep pages scan; sort by another field, or give the user BYPASSRLS and use @restrict"},
	"forbidden": {Message: "may not be read by this user", Omitted: true},
	"extension": {Message: "belongs to an extension", Omitted: true},
}

// finding is a row of caveatsSQL.
type finding struct {
	short, qualified, key string
	columns               []string
}

func (e engine) findings(ctx context.Context) ([]finding, error) {
	rows, err := sqlsource.All(ctx, e, caveatsSQL)
	findings := make([]finding, len(rows))
	for i, row := range rows {
		findings[i] = finding{short: row[0].String(), qualified: row[1].String(), key: row[2].String()}
		if !row[3].IsNull() {
			findings[i].columns = names(row[3])
		}
	}
	return findings, err
}

// appendCaveats appends a caveat for each name by which the finding's table was asked about.
func (f finding) appendCaveats(caveats []connection.Caveat, caveat connection.Caveat, tables []string) []connection.Caveat {
	caveat.Unindexed = f.columns
	if caveat.Omitted || slices.Contains(tables, f.short) {
		caveat.Table = f.short
		caveats = append(caveats, caveat)
	}
	// A schema may spell out "public.orders".
	if f.qualified != f.short && slices.Contains(tables, f.qualified) {
		caveat.Table = f.qualified
		caveats = append(caveats, caveat)
	}
	return caveats
}

// Caveats implements [connection.Reviewer].
func (e engine) Caveats(ctx context.Context, tables []string) ([]connection.Caveat, error) {
	findings, err := e.findings(ctx)
	if err != nil {
		return nil, err
	}
	var caveats []connection.Caveat
	for _, f := range findings {
		if caveat, ok := caveatsByKey[f.key]; ok {
			caveats = f.appendCaveats(caveats, caveat, tables)
		}
	}
	return caveats, nil
}
