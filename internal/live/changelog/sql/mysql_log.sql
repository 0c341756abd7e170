-- Triggers cannot prune the log here without making writers wait. Schedule this statement, say every minute:
--   {prune};
SET NAMES utf8mb4;
CREATE TABLE IF NOT EXISTS riffle_log_settings (format integer PRIMARY KEY, keep_seconds bigint NOT NULL) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS riffle_log_changes (
  seq bigint NOT NULL AUTO_INCREMENT PRIMARY KEY,
  written bigint NOT NULL,
  table_name varchar(255) NOT NULL,
  row_key longtext,
  is_new tinyint NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
REPLACE INTO riffle_log_settings VALUES ({format}, {keep});
INSERT INTO riffle_log_changes (written, table_name, is_new) VALUES ({now}, '-', 0);

-- A user who has only SELECT sees no triggers and no cascades, except through this view.
CREATE OR REPLACE SQL SECURITY DEFINER VIEW riffle_log_sources AS
  SELECT CAST(event_object_table AS BINARY) AS table_name, CAST(trigger_name AS BINARY) AS trigger_name,
    CAST(action_statement AS BINARY) AS body, CAST(created AS BINARY) AS created
  FROM information_schema.triggers WHERE trigger_schema = DATABASE() AND LEFT(trigger_name, 11) = 'riffle_log_'
  UNION ALL
  SELECT CAST(table_name AS BINARY), NULL, NULL, NULL FROM information_schema.referential_constraints
  WHERE constraint_schema = DATABASE() AND (delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL'));

DELIMITER $$
{triggers}{function}
DELIMITER ;
