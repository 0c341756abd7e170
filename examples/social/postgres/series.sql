-- Endless numbers for rows.sql, each with a time.
SET jit = off;
SET maintenance_work_mem = '128MB';
CREATE TEMP VIEW series AS
SELECT i, timestamptz '2024-01-01Z' + i / 2 * interval '1 minute' AS at FROM (SELECT generate_series(1::bigint, 100000000) AS i) numbers;
