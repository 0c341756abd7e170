BEGIN;
CREATE TABLE IF NOT EXISTS riffle_log_settings (format INTEGER PRIMARY KEY, keep_seconds INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS riffle_log_changes (
  seq INTEGER PRIMARY KEY,
  written INTEGER NOT NULL,
  table_name TEXT NOT NULL,
  row_key TEXT,
  is_new INTEGER NOT NULL
);
REPLACE INTO riffle_log_settings VALUES ({format}, {keep});
INSERT INTO riffle_log_changes (written, table_name, is_new) VALUES ({now}, '', 0);

DROP TRIGGER IF EXISTS riffle_log_prune;
CREATE TRIGGER riffle_log_prune AFTER INSERT ON riffle_log_changes WHEN NEW.seq % {pruneEvery} = 0
BEGIN
  {prune};
END;
{triggers}
COMMIT;
