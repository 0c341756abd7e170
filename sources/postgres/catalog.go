package postgres

import (
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// These two follow a WITH clause that defines used(type, collate), and describe what that names.
const (
	typesSQL = `, parts(oid) AS (
	SELECT type FROM used
	UNION SELECT (SELECT CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END FROM pg_type t WHERE t.oid = p.oid) FROM parts p)
SELECT t.oid, format_type(t.oid, -1), t.typbasetype, CASE WHEN t.typcategory = 'A' AND t.typarray = 0 THEN t.typelem END,
	CASE t.typtype WHEN 'e' THEN ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) END,
	t.typtype IN ('r', 'm') OR EXISTS (
		SELECT FROM pg_opclass o WHERE o.opcdefault AND o.opcmethod = 403 AND o.opcintype = ANY (t.oid || ARRAY(
			SELECT casttarget FROM pg_cast WHERE castsource = t.oid AND castmethod = 'b' AND castcontext = 'i'))),
	scale(0::money::numeric),
	(SELECT format('%I.%I', nspname, t.typname) FROM pg_namespace WHERE oid = t.typnamespace),
	has_schema_privilege(t.typnamespace, 'USAGE'), own.names, own.usable
FROM pg_type t LEFT JOIN LATERAL (` + operatorsSQL + `) own ON TRUE
WHERE t.oid = ANY (ARRAY(SELECT oid FROM parts))`

	// operatorsSQL names the five operators by which ORDER BY sorts the type t, unless they are built in,
	// which is to have an OID below 16384.
	// They are those of its own default btree class, or else of a type that it is stored as.
	operatorsSQL = `
	SELECT array_agg(format('OPERATOR(%I.%s)', n.nspname, p.oprname) ORDER BY a.amopstrategy) AS names,
		bool_and(has_schema_privilege(n.oid, 'USAGE')) AS usable
	FROM (
		SELECT o.opcfamily, o.opcintype FROM pg_opclass o
		WHERE o.opcdefault AND o.opcmethod = 403 AND o.opcintype = ANY (t.oid || ARRAY(
			SELECT casttarget FROM pg_cast WHERE castsource = t.oid AND castmethod = 'b' AND castcontext = 'i'))
		ORDER BY o.opcintype = t.oid DESC, (SELECT typispreferred FROM pg_type WHERE oid = o.opcintype) DESC LIMIT 1) o
	JOIN pg_amop a ON a.amopfamily = o.opcfamily AND a.amoplefttype = o.opcintype AND a.amoprighttype = o.opcintype
	JOIN pg_operator p ON p.oid = a.amopopr JOIN pg_namespace n ON n.oid = p.oprnamespace
	HAVING bool_or(p.oid >= 16384) AND count(*) = 5`

	// The database's row is read as JSON, since its columns differ between versions.
	collationsSQL = `
SELECT c.oid, NOT c.collisdeterministic, c.collprovider::text, coalesce(c.collcollate::text, ''), c.collname,
	coalesce(d ->> 'datlocprovider', 'c'), d ->> 'datcollate', coalesce(d ->> 'datlocale', d ->> 'daticulocale', d ->> 'datcollate'),
	current_setting('server_encoding')
FROM pg_collation c, (SELECT to_jsonb(b) FROM pg_database b WHERE datname = current_database()) _d(d)
WHERE c.oid = ANY (ARRAY(SELECT "collate" FROM used))`
)

// statements returns those that fill the catalog.
func (k *catalog) statements(with string, args ...string) []sqlsource.Statement {
	k.types, k.collations = map[uint32]typeInfo{}, map[uint32]collation{}
	values := sqlsource.Strings(args)
	return []sqlsource.Statement{
		{SQL: with + typesSQL, Args: values, Row: k.addType},
		{SQL: with + collationsSQL, Args: values, Row: k.addCollation},
	}
}

func oid(v connection.Value) uint32 { return uint32(v.Int()) }

func names(list connection.Value) []string {
	all := []string{}
	for _, item := range list.Items() {
		all = append(all, item.String())
	}
	return all
}

func (k *catalog) addType(row []connection.Value) error {
	t := typeInfo{name: row[1].String(), base: oid(row[2]), item: oid(row[3]), ordered: row[5].Bool(), places: int(row[6].Int())}
	if !row[4].IsNull() {
		t.labels = names(row[4])
	}
	t.qualified, t.hidden = row[7].String(), !row[8].Bool()
	if !row[9].IsNull() {
		t.operators = new(sqlsource.Operators)
	}
	if row[10].Bool() {
		n := names(row[9])
		t.operators.Names = map[string]string{"<": n[0], "<=": n[1], "=": n[2], ">=": n[3], ">": n[4]}
	}
	k.types[oid(row[0])] = t
	return nil
}

func (k *catalog) addCollation(row []connection.Value) error {
	provider, locale, name := row[2].String(), row[3].String(), row[4].String()
	if provider == "d" {
		provider = row[5].String()
		locale = row[6].String()
		name = row[7].String()
	}
	// The built-in provider has only the order of code points.
	plain := provider == "b" || provider == "c" && slices.Contains([]string{"c", "posix", "c.utf8", "c.utf-8"}, strings.ToLower(locale))
	if encoding := row[8].String(); !slices.Contains([]string{"UTF8", "LATIN1", "SQL_ASCII"}, encoding) {
		plain, name = false, name+" in "+encoding
	}
	k.collations[oid(row[0])] = collation{name: name, local: !plain, loose: row[1].Bool()}
	return nil
}
