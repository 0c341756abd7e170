package exporttest

import (
	"strings"
	"testing"
)

// withRoles runs a script in which READER and OWNER_ROLE stand for roles. Roles belong to the whole server.
func (s *shop) withRoles(script string) {
	s.t.Helper()
	s.db.Exec(s.t, strings.NewReplacer("READER", s.db.Name+"_reader", "OWNER_ROLE", s.db.Name+"_owner").Replace(script))
}

// accessSQL describes the access to feed through PostgreSQL's own views.
const accessSQL = `SELECT concat_ws(E'\n', relowner::regrole, relrowsecurity, relforcerowsecurity,
	(SELECT array_agg(item::text ORDER BY item::text) FROM unnest(relacl) item),
	(SELECT array_agg(p::text ORDER BY p::text) FROM information_schema.column_privileges p WHERE table_name = 'feed'),
	(SELECT array_agg(p::text ORDER BY p::text) FROM pg_policies p WHERE tablename = 'feed'))
FROM pg_class WHERE oid = 'feed'::regclass`

func TestARebuildKeepsWhoMaySeeWhat(t *testing.T) {
	s := newShop(t, 12)
	s.export("--into", "shop.feed")
	s.withRoles(`CREATE ROLE READER; CREATE ROLE OWNER_ROLE;
		ALTER TABLE feed OWNER TO OWNER_ROLE;
		REVOKE TRUNCATE ON feed FROM OWNER_ROLE;
		GRANT SELECT ("customerId", score) ON feed TO READER;
		GRANT DELETE ON feed TO READER WITH GRANT OPTION;
		GRANT SELECT ON customers TO PUBLIC;
		ALTER TABLE feed ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
		CREATE POLICY "it's mine" ON feed FOR SELECT TO READER, OWNER_ROLE
			USING (EXISTS (SELECT FROM customers c WHERE c.id = feed."customerId" AND c.id = 1));
		CREATE POLICY scored ON feed AS RESTRICTIVE USING (score > 0) WITH CHECK (score > 1);
		CREATE POLICY adding ON feed FOR INSERT WITH CHECK (false);
		ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, READER;

		CREATE TABLE seen (open bool);
		CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO seen SELECT has_table_privilege('READER', oid, 'SELECT') OR NOT relrowsecurity
			FROM pg_class WHERE relname = 'feed_riffle_next';
			RETURN NEW; END $$;
		CREATE TRIGGER spy AFTER INSERT ON riffle_batches FOR EACH ROW EXECUTE FUNCTION spy();
		CREATE FUNCTION visible() RETURNS bigint LANGUAGE sql SET role = READER AS 'SELECT count(score) FROM feed'`)
	before, table := s.value(accessSQL), s.value("SELECT 'feed'::regclass::oid")
	allowed := s.count(`SELECT count(*) FROM feed WHERE "customerId" = 1 AND score > 0`)

	s.export("--into", "shop.feed")
	same(t, "the table is new", true, table != s.value("SELECT 'feed'::regclass::oid"))
	same(t, "the policies are described", true, strings.Contains(before, "RESTRICTIVE"))
	same(t, "the access", before, s.value(accessSQL))
	same(t, "some rows are allowed", true, allowed > 0)
	same(t, "the reader's rows", allowed, s.count("SELECT visible()"))
	same(t, "the new table was open while it was filled", "false", s.value("SELECT bool_or(open)::text FROM seen"))
}

func TestARebuildThatCannotKeepAPolicyIsRefused(t *testing.T) {
	s := newShop(t, 3)
	s.export("--into", "shop.feed")
	s.db.Exec(t, `ALTER TABLE feed ADD tenant int, ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON feed USING (tenant = 1)`)
	s.fails(`column "tenant" does not exist`, "--into", "shop.feed")
	same(t, "policies", 1, s.count("SELECT count(*) FROM pg_policies WHERE tablename = 'feed'"))

	// A label whose provider is not loaded cannot be given again.
	s.db.Exec(t, `DROP POLICY own ON feed;
		INSERT INTO pg_seclabel SELECT attrelid, 'pg_class'::regclass, attnum, 'masks', 'MASKED' FROM pg_attribute
		WHERE attrelid = 'feed'::regclass AND attname = 'score'`)
	s.fails(`provider "masks" is not loaded`, "--into", "shop.feed")

	s.db.Exec(t, "DELETE FROM pg_seclabel")
	s.export("--into", "shop.feed")
	same(t, "row security", "true", s.value("SELECT relrowsecurity::text FROM pg_class WHERE oid = 'feed'::regclass"))
}
