-- Endless numbers for rows.sql, each with a time.
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TEMP VIEW series AS
WITH RECURSIVE numbers(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers)
SELECT i, datetime(unixepoch('2024-01-01') + i / 2 * 60, 'unixepoch') AS at FROM numbers;
