package exporttable

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Each query here gives a script of SQL for the table named $1. It is empty if there is no such table.
const (
	// granteeName spells the role in the column grantee. 0 stands for everyone.
	granteeName = `CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END`

	// ownerSQL and protectionSQL give to a table that will have the name $1 what the present one has.
	ownerSQL = `SELECT coalesce(max(format('ALTER TABLE %s OWNER TO %s;', $1::text, relowner::regrole)), '')
	FROM pg_class WHERE oid = to_regclass($1)`

	// $2 names the new table. Grants and labels on a column that it lacks have nothing left to protect.
	protectionSQL = `WITH live AS (SELECT * FROM pg_class WHERE oid = to_regclass($1)),
	kept AS (SELECT * FROM pg_attribute WHERE attrelid = to_regclass($1)
		AND attname IN (SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($2))),
	grants AS (
		SELECT '' AS columns, g.* FROM live, aclexplode(coalesce(relacl, acldefault('r', relowner))) g
		UNION ALL SELECT format('(%I)', attname), g.* FROM kept, aclexplode(attacl) g),
	script(statement) AS (
		SELECT format('GRANT %s %s ON %s TO %s %s;', privilege_type, columns, $1::text, ` + granteeName + `,
			CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
		FROM grants
		UNION ALL SELECT format('ALTER TABLE %s %s ROW LEVEL SECURITY, %s ROW LEVEL SECURITY;', $1::text,
			CASE WHEN relrowsecurity THEN 'ENABLE' ELSE 'DISABLE' END,
			CASE WHEN relforcerowsecurity THEN 'FORCE' ELSE 'NO FORCE' END)
		FROM live
		UNION ALL SELECT format('CREATE POLICY %I ON %s AS %s FOR %s TO %s %s %s;', polname, $1::text,
			CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
			CASE polcmd WHEN '*' THEN 'ALL' WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' END,
			(SELECT string_agg(` + granteeName + `, ', ') FROM unnest(polroles) grantee),
			'USING (' || pg_get_expr(polqual, polrelid) || ')',
			'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
		FROM pg_policy WHERE polrelid = to_regclass($1)
		UNION ALL SELECT format('SECURITY LABEL FOR %I ON %s IS %L;', provider,
			coalesce('COLUMN ' || $1 || '.' || quote_ident(attname), 'TABLE ' || $1), label)
		FROM pg_seclabel LEFT JOIN kept ON attnum = objsubid
		WHERE classoid = 'pg_class'::regclass AND objoid = to_regclass($1) AND (objsubid = 0 OR attname IS NOT NULL))
	SELECT coalesce(string_agg(statement, ''), '') FROM script`

	// revokeSQL takes away all privileges, and with $2 the owner's too.
	revokeSQL = `SELECT coalesce(string_agg(DISTINCT format('REVOKE ALL ON %s FROM %s CASCADE;', $1::text, ` + granteeName + `), ''), '')
	FROM pg_class c, LATERAL (
		SELECT grantee FROM aclexplode(coalesce(relacl, acldefault('r', relowner)))
		UNION SELECT grantee FROM pg_attribute, aclexplode(attacl) WHERE attrelid = c.oid) g
	WHERE c.oid = to_regclass($1) AND ($2 OR grantee <> relowner)`
)

// access is who may do what with a table, as scripts that give the same to another table of its name.
type access struct{ owner, protection string }

// readAccess reads the live table's. The caller has locked the table, so that no policy is added meanwhile.
func (t *Table) readAccess(ctx context.Context, tx pgx.Tx) (access, error) {
	var a access
	if err := tx.QueryRow(ctx, ownerSQL, t.table).Scan(&a.owner); err != nil {
		return a, err
	}
	err := tx.QueryRow(ctx, protectionSQL, t.table, t.next).Scan(&a.protection)
	return a, err
}

// restoreAccess gives the new table exactly the access of the old one. It must have the live name by then,
// since a policy may refer to its own table by name.
func (t *Table) restoreAccess(ctx context.Context, tx pgx.Tx, a access) error {
	_, err := tx.Exec(ctx, a.owner)
	if err == nil {
		err = revokeAll(ctx, tx, t.table, true)
	}
	if err == nil {
		_, err = tx.Exec(ctx, a.protection)
	}
	if err != nil {
		return fmt.Errorf("the new table cannot be given the owner, grants, policies and security labels of %s, which stays as it was; "+
			"correct or drop the one at fault, and run the same command again: %w", t.table, err)
	}
	return nil
}

// hideNext keeps others out of the table that a rebuild fills. Default privileges would otherwise show them
// there the rows that the live table withholds. A first build keeps the defaults.
func (t *Table) hideNext(ctx context.Context, tx pgx.Tx) error {
	var exists, rowSecurity bool
	err := tx.QueryRow(ctx, "SELECT count(*) > 0, coalesce(bool_or(relrowsecurity), false) FROM pg_class WHERE oid = to_regclass($1)", t.table).
		Scan(&exists, &rowSecurity)
	if err != nil || !exists {
		return err
	}
	if rowSecurity { // which also binds those who need no grant, such as members of pg_read_all_data
		if _, err := tx.Exec(ctx, "ALTER TABLE "+t.next+" ENABLE ROW LEVEL SECURITY"); err != nil {
			return err
		}
	}
	return revokeAll(ctx, tx, t.next, false)
}

func revokeAll(ctx context.Context, tx pgx.Tx, table string, fromOwner bool) error {
	var script string
	if err := tx.QueryRow(ctx, revokeSQL, table, fromOwner).Scan(&script); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, script)
	return err
}
