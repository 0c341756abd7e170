-- Orders, newest first, deep page.
SELECT id, status, total_cents, currency, created_at, shipped_at
FROM orders
WHERE (created_at, id) < ($1, $2)
ORDER BY created_at DESC, id DESC LIMIT 51;
