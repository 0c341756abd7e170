-- The made-up orders from which all three databases take their rows: one about every six minutes, up to now.
CREATE TEMP VIEW made_up AS
WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 90000)
SELECT id,
       id * 7919 % 1000 + 1 AS customer_id,
       (SELECT now FROM clock) - (90001 - id) * 360 + id * 131 % 300 AS at,
       500 + id * 104729 % 49500 AS cents
FROM n;
