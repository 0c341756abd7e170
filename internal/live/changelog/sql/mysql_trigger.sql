
DROP TRIGGER IF EXISTS riffle_log_{event}_{name}$$
CREATE TRIGGER riffle_log_{event}_{name} AFTER {event} ON {table} FOR EACH ROW
BEGIN
  DECLARE old_key, new_key longtext CHARACTER SET utf8mb4;
  BEGIN
    -- The table may have been altered. An entry with no key stands for all rows.
    DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END;
    {keys}
  END;
  {entries}
END$$
