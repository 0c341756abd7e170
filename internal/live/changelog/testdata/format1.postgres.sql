-- Riffle's change log, format 1.
BEGIN;
SET LOCAL client_min_messages = warning;
CREATE SCHEMA IF NOT EXISTS riffle_log;
CREATE TABLE IF NOT EXISTS riffle_log.settings (format integer PRIMARY KEY, keep_seconds bigint NOT NULL);
CREATE TABLE IF NOT EXISTS riffle_log.changes (
  seq bigint NOT NULL DEFAULT pg_current_xact_id()::text::bigint,
  written bigint NOT NULL DEFAULT (date_part('epoch', now()) * 1000000)::bigint,
  table_name text NOT NULL,
  row_key text,
  is_new smallint NOT NULL
);
CREATE INDEX IF NOT EXISTS changes_seq ON riffle_log.changes (seq);
-- A publication of all tables would otherwise make pruning fail.
ALTER TABLE riffle_log.changes REPLICA IDENTITY FULL;
INSERT INTO riffle_log.settings VALUES (1, 86400) ON CONFLICT (format) DO UPDATE SET keep_seconds = excluded.keep_seconds;

-- Entries from the future were restored from another server's dump.
DELETE FROM riffle_log.changes WHERE (SELECT max(seq) FROM riffle_log.changes) >= pg_snapshot_xmax(pg_current_snapshot())::text::bigint;
INSERT INTO riffle_log.changes (seq, table_name, is_new) SELECT 0, '', 0 WHERE NOT EXISTS (SELECT FROM riffle_log.changes);

-- The triggers call this now and then. It never waits for another writer.
CREATE OR REPLACE FUNCTION riffle_log.prune(most integer DEFAULT 1000000) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $riffle$
DECLARE
  cutoff bigint := (date_part('epoch', now()) * 1000000)::bigint - 1000000 * (SELECT max(keep_seconds) FROM riffle_log.settings);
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

CREATE OR REPLACE FUNCTION riffle_log.log_public_notes_30cac7e8() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $riffle$
DECLARE
  old_key text;
  new_key text;
BEGIN
  BEGIN
    IF TG_OP IN ('UPDATE', 'DELETE') THEN old_key := json_build_object('id', OLD."id"); END IF;
    IF TG_OP IN ('UPDATE', 'INSERT') THEN new_key := json_build_object('id', NEW."id"); END IF;
  EXCEPTION WHEN OTHERS THEN
    NULL; -- The table has been altered. An entry with no key stands for all rows.
  END;
  IF TG_OP <> 'INSERT' THEN
    INSERT INTO riffle_log.changes (table_name, row_key, is_new) VALUES ('public.notes', old_key, 0);
  END IF;
  IF TG_OP = 'INSERT' OR new_key <> old_key THEN
    INSERT INTO riffle_log.changes (table_name, row_key, is_new) VALUES ('public.notes', new_key, 1);
  END IF;
  -- At a stricter level, pruning could fail the writer. random() would disturb a writer's own seeded sequence.
  IF date_part('microseconds', clock_timestamp())::integer % 500 = 0 AND current_setting('transaction_isolation') = 'read committed' THEN
    PERFORM riffle_log.prune(2000);
  END IF;
  RETURN NULL;
END $riffle$;
DROP TRIGGER IF EXISTS riffle_log_rows ON public.notes;
DROP TRIGGER IF EXISTS riffle_log_truncate ON public.notes;
CREATE TRIGGER riffle_log_rows AFTER INSERT OR UPDATE OR DELETE ON public.notes FOR EACH ROW EXECUTE FUNCTION riffle_log.log_public_notes_30cac7e8();
CREATE TRIGGER riffle_log_truncate AFTER TRUNCATE ON public.notes EXECUTE FUNCTION riffle_log.log_public_notes_30cac7e8();
ALTER TABLE public.notes ENABLE ALWAYS TRIGGER riffle_log_rows, ENABLE ALWAYS TRIGGER riffle_log_truncate;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA riffle_log FROM PUBLIC;
GRANT USAGE ON SCHEMA riffle_log TO riffle;
GRANT SELECT ON riffle_log.changes, riffle_log.settings TO riffle;
COMMIT;
