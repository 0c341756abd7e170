-- Merged feed, deep page. The cursor row is an order, so a refund with the same key still follows it.
(SELECT 1 AS kind, id, created_at, order_id, amount_cents AS cents, state AS label, NULL::text AS currency
 FROM disputes WHERE (created_at, id) < ($1, $2)
 ORDER BY created_at DESC, id DESC LIMIT 51)
UNION ALL
(SELECT 2, id, created_at, NULL, total_cents, status, currency
 FROM orders WHERE (created_at, id) < ($1, $2)
 ORDER BY created_at DESC, id DESC LIMIT 51)
UNION ALL
(SELECT 3, id, created_at, order_id, amount_cents, reason, NULL
 FROM refunds WHERE (created_at, id) <= ($1, $2)
 ORDER BY created_at DESC, id DESC LIMIT 51)
ORDER BY created_at DESC, id DESC, kind LIMIT 51;
