-- Nullable sort, NULLs last, cursor before the NULLs: one seek on each side of the boundary.
(SELECT id, status, total_cents, currency, created_at, shipped_at
 FROM orders WHERE (shipped_at, id) > ($1, $2)
 ORDER BY shipped_at, id LIMIT 51)
UNION ALL
(SELECT id, status, total_cents, currency, created_at, shipped_at
 FROM orders WHERE shipped_at IS NULL
 ORDER BY shipped_at, id LIMIT 51)
ORDER BY shipped_at, id LIMIT 51;
