-- Riffle's change log, format 1.
-- Triggers cannot prune the log here without making writers wait. Schedule this statement, say every minute:
--   SELECT max(seq) INTO @kept FROM (SELECT seq, written FROM riffle_log_changes ORDER BY seq LIMIT 1000000) c, riffle_log_settings WHERE written < TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) - 1000000 * keep_seconds; DELETE FROM riffle_log_changes WHERE seq < @kept;
SET NAMES utf8mb4;
CREATE TABLE IF NOT EXISTS riffle_log_settings (format integer PRIMARY KEY, keep_seconds bigint NOT NULL) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS riffle_log_changes (
  seq bigint NOT NULL AUTO_INCREMENT PRIMARY KEY,
  written bigint NOT NULL,
  table_name varchar(255) NOT NULL,
  row_key longtext,
  is_new tinyint NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
REPLACE INTO riffle_log_settings VALUES (1, 86400);
INSERT INTO riffle_log_changes (written, table_name, is_new) VALUES (TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)), '-', 0);

-- A user who has only SELECT sees no triggers and no cascades, except through this view.
CREATE OR REPLACE SQL SECURITY DEFINER VIEW riffle_log_sources AS
  SELECT CAST(event_object_table AS BINARY) AS table_name, CAST(trigger_name AS BINARY) AS trigger_name,
    CAST(action_statement AS BINARY) AS body, CAST(created AS BINARY) AS created
  FROM information_schema.triggers WHERE trigger_schema = DATABASE() AND LEFT(trigger_name, 11) = 'riffle_log_'
  UNION ALL
  SELECT CAST(table_name AS BINARY), NULL, NULL, NULL FROM information_schema.referential_constraints
  WHERE constraint_schema = DATABASE() AND (delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL'));

DELIMITER $$

DROP TRIGGER IF EXISTS riffle_log_insert_notes_011ba68c$$
CREATE TRIGGER riffle_log_insert_notes_011ba68c AFTER insert ON `notes` FOR EACH ROW
BEGIN
  DECLARE old_key, new_key longtext CHARACTER SET utf8mb4;
  BEGIN
    -- The table may have been altered. An entry with no key stands for all rows.
    DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END;
    SET new_key = JSON_OBJECT('id', CONVERT(NEW.`id` USING utf8mb4));
  END;
  INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES (TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)), 'notes', new_key, 1);
END$$

DROP TRIGGER IF EXISTS riffle_log_update_notes_011ba68c$$
CREATE TRIGGER riffle_log_update_notes_011ba68c AFTER update ON `notes` FOR EACH ROW
BEGIN
  DECLARE old_key, new_key longtext CHARACTER SET utf8mb4;
  BEGIN
    -- The table may have been altered. An entry with no key stands for all rows.
    DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END;
    SET old_key = JSON_OBJECT('id', CONVERT(OLD.`id` USING utf8mb4));
    SET new_key = JSON_OBJECT('id', CONVERT(NEW.`id` USING utf8mb4));
  END;
  INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES (TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)), 'notes', old_key, 0);
  IF CAST(new_key AS BINARY) <> CAST(old_key AS BINARY) THEN
    INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES (TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)), 'notes', new_key, 1);
  END IF;
END$$

DROP TRIGGER IF EXISTS riffle_log_delete_notes_011ba68c$$
CREATE TRIGGER riffle_log_delete_notes_011ba68c AFTER delete ON `notes` FOR EACH ROW
BEGIN
  DECLARE old_key, new_key longtext CHARACTER SET utf8mb4;
  BEGIN
    -- The table may have been altered. An entry with no key stands for all rows.
    DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END;
    SET old_key = JSON_OBJECT('id', CONVERT(OLD.`id` USING utf8mb4));
  END;
  INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES (TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)), 'notes', old_key, 0);
END$$

DELIMITER ;
