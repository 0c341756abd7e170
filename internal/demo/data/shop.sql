CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT NOT NULL, currency TEXT NOT NULL);
INSERT INTO customers
SELECT a.key * 100 + b.key * 10 + c.key + 1, a.value || ' ' || b.value || ' ' || c.value,
       '["DE","US","GB","FR"]' ->> ((a.key + c.key) % 4), '["EUR","USD","GBP","EUR"]' ->> ((a.key + c.key) % 4)
FROM json_each('["Amber","Blue","Copper","Golden","Green","Ivory","Jade","Red","Silver","Violet"]') a,
     json_each('["Badger","Crane","Fox","Heron","Lynx","Moth","Otter","Pike","Stag","Wren"]') b,
     json_each('["Bakery","Books","Cycles","Flowers","Games","Maps","Pottery","Records","Tea","Tools"]') c;
CREATE INDEX customers_name ON customers (name, id);
CREATE INDEX customers_country ON customers (country, id);

CREATE TABLE orders (
  id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers, created_at TEXT NOT NULL, shipped_at TEXT,
  status TEXT NOT NULL, total_cents INTEGER NOT NULL, currency TEXT NOT NULL
);
INSERT INTO orders
SELECT o.id, customer_id, strftime('%FT%H:%M:%fZ', at, 'unixepoch'),
       CASE status WHEN 'shipped' THEN strftime('%FT%H:%M:%fZ', at / 86400 * 86400 + 122400, 'unixepoch') END,
       status, cents, currency
FROM (SELECT *, CASE WHEN id % 23 = 0 THEN 'cancelled' WHEN id > 89600 THEN 'placed' ELSE 'shipped' END AS status FROM made_up) o
CROSS JOIN customers c ON c.id = customer_id;
CREATE INDEX orders_created ON orders (created_at, id);
CREATE INDEX orders_shipped ON orders (shipped_at, id);
CREATE INDEX orders_amount ON orders (total_cents, id);
CREATE INDEX orders_status ON orders (status, created_at, id);
CREATE INDEX orders_customer ON orders (customer_id, created_at, id);

-- These stay empty. With them, a read after a write knows at once that all times still have one spelling.
CREATE INDEX orders_created_at_strays_72cc992e ON orders (created_at)
WHERE created_at <> '' AND NOT (typeof(created_at) = 'text' AND created_at GLOB '????-??-??T??:??:??.[0-9][0-9][0-9]Z');
CREATE INDEX orders_shipped_at_strays_81380b8a ON orders (shipped_at)
WHERE shipped_at <> '' AND NOT (typeof(shipped_at) = 'text' AND shipped_at GLOB '????-??-??T??:??:??.[0-9][0-9][0-9]Z');
