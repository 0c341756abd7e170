
BEGIN;
SET LOCAL client_min_messages = warning;
CREATE OR REPLACE FUNCTION riffle_log.log_{name}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $riffle$
DECLARE
  old_key text;
  new_key text;
BEGIN
  BEGIN
    IF TG_OP IN ('UPDATE', 'DELETE') THEN old_key := json_build_object({old}); END IF;
    IF TG_OP IN ('UPDATE', 'INSERT') THEN new_key := json_build_object({new}); END IF;
  EXCEPTION WHEN OTHERS THEN
    NULL; -- The table has been altered. An entry with no key stands for all rows.
  END;
  IF TG_OP <> 'INSERT' THEN
    INSERT INTO riffle_log.changes (table_name, row_key, is_new) VALUES ({label}, old_key, 0);
  END IF;
  IF TG_OP = 'INSERT' OR new_key <> old_key THEN
    INSERT INTO riffle_log.changes (table_name, row_key, is_new) VALUES ({label}, new_key, 1);
  END IF;
  -- At a stricter level, pruning could fail the writer. random() would disturb a writer's own seeded sequence.
  IF date_part('microseconds', clock_timestamp())::integer % {pruneEvery} = 0 AND current_setting('transaction_isolation') = 'read committed' THEN
    PERFORM riffle_log.prune({pruneSize});
  END IF;
  RETURN NULL;
END $riffle$;
REVOKE ALL ON FUNCTION riffle_log.log_{name}() FROM PUBLIC;
DROP TRIGGER IF EXISTS riffle_log_rows ON {table};
DROP TRIGGER IF EXISTS riffle_log_truncate ON {table};
CREATE TRIGGER riffle_log_rows AFTER INSERT OR UPDATE OR DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION riffle_log.log_{name}();
CREATE TRIGGER riffle_log_truncate AFTER TRUNCATE ON {table} EXECUTE FUNCTION riffle_log.log_{name}();
ALTER TABLE {table} ENABLE ALWAYS TRIGGER riffle_log_rows, ENABLE ALWAYS TRIGGER riffle_log_truncate;
COMMIT;
