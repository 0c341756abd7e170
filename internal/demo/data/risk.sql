CREATE TABLE disputes (
  id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL, customer_id INTEGER NOT NULL, opened_at TEXT NOT NULL,
  amount_cents INTEGER NOT NULL, state TEXT NOT NULL
);
INSERT INTO disputes
SELECT NULL, id, customer_id, strftime('%FT%H:%M:%fZ', at + 7000, 'unixepoch'), cents, iif(id > 88000, 'open', iif(id % 3, 'won', 'lost'))
FROM made_up WHERE id % 47 = 19 AND id < 89980;
CREATE INDEX disputes_opened ON disputes (opened_at, id);
CREATE INDEX disputes_customer ON disputes (customer_id, opened_at, id);
