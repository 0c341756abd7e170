
DROP TRIGGER IF EXISTS riffle_log_insert_{name};
CREATE TRIGGER riffle_log_insert_{name} AFTER INSERT ON {table}
BEGIN
  -- The row is not marked as new, since a REPLACE may have put it in the place of another.
  INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES ({now}, {label}, json_object({new}), 0);
END;
DROP TRIGGER IF EXISTS riffle_log_update_{name};
CREATE TRIGGER riffle_log_update_{name} AFTER UPDATE ON {table}
BEGIN
  INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES ({now}, {label}, json_object({old}), 0);
END;
-- This is a trigger of its own because an INSERT with a SELECT would make a temporary table for every update.
DROP TRIGGER IF EXISTS riffle_log_new_key_{name};
CREATE TRIGGER riffle_log_new_key_{name} AFTER UPDATE ON {table} WHEN json_object({new}) <> json_object({old})
BEGIN
  INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES ({now}, {label}, json_object({new}), 0);
END;
DROP TRIGGER IF EXISTS riffle_log_delete_{name};
CREATE TRIGGER riffle_log_delete_{name} AFTER DELETE ON {table}
BEGIN
  INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES ({now}, {label}, json_object({old}), 0);
END;
