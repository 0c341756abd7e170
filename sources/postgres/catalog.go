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
	scale(0::money::numeric)
FROM pg_type t WHERE t.oid = ANY (ARRAY(SELECT oid FROM parts))`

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
	k.types[oid(row[0])] = t
	return nil
}

func (k *catalog) addCollation(row []connection.Value) error {
	provider, locale, name := row[2].String(), row[3].String(), row[4].String()
	if provider == "d" {
		provider, locale, name = row[5].String(), row[6].String(), row[7].String()
	}
	// The built-in provider has only the order of code points.
	plain := provider == "b" || provider == "c" && slices.Contains([]string{"c", "posix", "c.utf8", "c.utf-8"}, strings.ToLower(locale))
	if encoding := row[8].String(); !slices.Contains([]string{"UTF8", "LATIN1", "SQL_ASCII"}, encoding) {
		plain, name = false, name+" in "+encoding
	}
	k.collations[oid(row[0])] = collation{name: name, local: !plain, loose: row[1].Bool()}
	return nil
}
