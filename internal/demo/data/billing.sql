CREATE TABLE refunds (
  id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL UNIQUE, customer_id INTEGER NOT NULL, issued_at TEXT NOT NULL,
  amount_cents INTEGER NOT NULL, reason TEXT NOT NULL
);
INSERT INTO refunds
SELECT NULL, id, customer_id, strftime('%FT%H:%M:%fZ', at + 3000, 'unixepoch'), cents, '["damaged","late","requested"]' ->> (id % 3)
FROM made_up WHERE id % 11 = 0 AND id < 89990;
CREATE INDEX refunds_issued ON refunds (issued_at, id);
CREATE INDEX refunds_customer ON refunds (customer_id, issued_at, id);
