-- Riffle's change log, format 1.
BEGIN;
CREATE TABLE IF NOT EXISTS riffle_log_settings (format INTEGER PRIMARY KEY, keep_seconds INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS riffle_log_changes (
  seq INTEGER PRIMARY KEY,
  written INTEGER NOT NULL,
  table_name TEXT NOT NULL,
  row_key TEXT,
  is_new INTEGER NOT NULL
);
REPLACE INTO riffle_log_settings VALUES (1, 86400);
INSERT INTO riffle_log_changes (written, table_name, is_new) VALUES (CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER), '', 0);

DROP TRIGGER IF EXISTS riffle_log_prune;
CREATE TRIGGER riffle_log_prune AFTER INSERT ON riffle_log_changes WHEN NEW.seq % 500 = 0
BEGIN
  DELETE FROM riffle_log_changes WHERE seq < (SELECT max(seq) FROM (SELECT seq, written FROM riffle_log_changes ORDER BY seq LIMIT 2000), riffle_log_settings WHERE written < CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER) - 1000000 * keep_seconds);
END;

DROP TRIGGER IF EXISTS riffle_log_insert_notes_011ba68c;
CREATE TRIGGER riffle_log_insert_notes_011ba68c AFTER INSERT ON `notes`
BEGIN
  -- The row is not marked as new, since a REPLACE may have put it in the place of another.
  INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES (CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER), 'notes', json_object('id', iif(typeof(NEW."id") = 'blob', json_object('hex', hex(NEW."id")), NEW."id")), 0);
END;
DROP TRIGGER IF EXISTS riffle_log_update_notes_011ba68c;
CREATE TRIGGER riffle_log_update_notes_011ba68c AFTER UPDATE ON `notes`
BEGIN
  INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES (CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER), 'notes', json_object('id', iif(typeof(OLD."id") = 'blob', json_object('hex', hex(OLD."id")), OLD."id")), 0);
END;
-- This is a trigger of its own because an INSERT with a SELECT would make a temporary table for every update.
DROP TRIGGER IF EXISTS riffle_log_new_key_notes_011ba68c;
CREATE TRIGGER riffle_log_new_key_notes_011ba68c AFTER UPDATE ON `notes` WHEN json_object('id', iif(typeof(NEW."id") = 'blob', json_object('hex', hex(NEW."id")), NEW."id")) <> json_object('id', iif(typeof(OLD."id") = 'blob', json_object('hex', hex(OLD."id")), OLD."id"))
BEGIN
  INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES (CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER), 'notes', json_object('id', iif(typeof(NEW."id") = 'blob', json_object('hex', hex(NEW."id")), NEW."id")), 0);
END;
DROP TRIGGER IF EXISTS riffle_log_delete_notes_011ba68c;
CREATE TRIGGER riffle_log_delete_notes_011ba68c AFTER DELETE ON `notes`
BEGIN
  INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES (CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER), 'notes', json_object('id', iif(typeof(OLD."id") = 'blob', json_object('hex', hex(OLD."id")), OLD."id")), 0);
END;

COMMIT;
