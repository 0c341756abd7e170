BEGIN;
SET LOCAL client_min_messages = warning;
CREATE SCHEMA IF NOT EXISTS riffle_log;
CREATE TABLE IF NOT EXISTS riffle_log.settings (format integer PRIMARY KEY, keep_seconds bigint NOT NULL);
-- A log that is in use must not be locked, and even CREATE INDEX IF NOT EXISTS would lock it.
DO $riffle$ BEGIN
  IF to_regclass('riffle_log.changes') IS NULL THEN
    CREATE TABLE riffle_log.changes (
      seq bigint NOT NULL DEFAULT pg_current_xact_id()::text::bigint,
      written bigint NOT NULL DEFAULT {now},
      table_name text NOT NULL,
      row_key text,
      is_new smallint NOT NULL
    );
    CREATE INDEX changes_seq ON riffle_log.changes (seq);
    -- A publication of all tables would otherwise make pruning fail.
    ALTER TABLE riffle_log.changes REPLICA IDENTITY FULL;
  END IF;
END $riffle$;
INSERT INTO riffle_log.settings VALUES ({format}, {keep}) ON CONFLICT (format) DO UPDATE SET keep_seconds = excluded.keep_seconds;

-- Entries from the future were restored from another server's dump.
DELETE FROM riffle_log.changes WHERE (SELECT max(seq) FROM riffle_log.changes) >= pg_snapshot_xmax(pg_current_snapshot())::text::bigint;
INSERT INTO riffle_log.changes (seq, table_name, is_new) SELECT 0, '', 0 WHERE NOT EXISTS (SELECT FROM riffle_log.changes);

-- The triggers call this now and then. It never waits for another writer.
CREATE OR REPLACE FUNCTION riffle_log.prune(most integer DEFAULT 1000000) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $riffle$
DECLARE
  cutoff bigint := {now} - 1000000 * (SELECT max(keep_seconds) FROM riffle_log.settings);
  oldest bigint := (SELECT min(seq) FROM riffle_log.changes);
  kept bigint;
BEGIN
  IF (SELECT written FROM riffle_log.changes WHERE seq > oldest ORDER BY seq LIMIT 1) < cutoff THEN
    -- An entry stays below every open transaction, so that readers can tell that they have lost nothing.
    SELECT max(seq) INTO kept FROM (SELECT seq, written FROM riffle_log.changes WHERE seq > oldest ORDER BY seq LIMIT most) c
      WHERE written < cutoff AND seq < pg_snapshot_xmin(pg_current_snapshot())::text::bigint;
    IF pg_try_advisory_xact_lock(hashtextextended('riffle_log.prune', 0)) THEN
      DELETE FROM riffle_log.changes WHERE ctid = ANY (ARRAY(SELECT ctid FROM riffle_log.changes WHERE seq < kept ORDER BY seq LIMIT most));
    END IF;
  END IF;
END $riffle$;
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA riffle_log FROM PUBLIC;
GRANT USAGE ON SCHEMA riffle_log TO {user};
GRANT SELECT ON riffle_log.changes, riffle_log.settings TO {user};
COMMIT;

-- Each table has a transaction of its own. One that held two tables could deadlock with a writer.
{triggers}