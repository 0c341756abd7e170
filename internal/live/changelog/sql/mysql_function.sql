
-- Unlike MariaDB, MySQL shows through that view only what its reader may see. A function sees what its definer does.
-- No view may call it: mysqldump leaves functions out, and its dump could then not be restored.
DROP FUNCTION IF EXISTS riffle_log_list$$
CREATE FUNCTION riffle_log_list() RETURNS json READS SQL DATA SQL SECURITY DEFINER
RETURN (SELECT JSON_ARRAYAGG(item) FROM (
  SELECT JSON_ARRAY(event_object_table, trigger_name, action_statement, created) AS item
  FROM information_schema.triggers WHERE trigger_schema = DATABASE() AND LEFT(trigger_name, 11) = 'riffle_log_'
  UNION ALL
  SELECT JSON_ARRAY(table_name) FROM information_schema.referential_constraints
  WHERE constraint_schema = DATABASE() AND (delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL'))) items)$$
