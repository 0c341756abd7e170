CREATE TABLE tickets (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  team text NOT NULL,
  subject text NOT NULL,
  state text NOT NULL DEFAULT 'open',
  opened_at timestamptz NOT NULL DEFAULT now(),
  email text
);
CREATE INDEX ON tickets (team, opened_at, id);
CREATE INDEX ON tickets (team, subject, id);

CREATE TABLE sessions (token text PRIMARY KEY, team text NOT NULL, roles text[] NOT NULL);

INSERT INTO sessions VALUES
  ('agent', 'support', '{AGENT}'), ('manager', 'support', '{AGENT,MANAGER}'), ('sales', 'sales', '{AGENT}');

INSERT INTO tickets (team, subject, state, opened_at, email)
SELECT CASE WHEN n % 4 = 0 THEN 'sales' ELSE 'support' END,
       (ARRAY['Cannot log in', 'Invoice is wrong', 'Parcel is late'])[n % 3 + 1],
       CASE WHEN n % 5 = 0 THEN 'closed' ELSE 'open' END,
       timestamptz '2024-05-01 09:00Z' + n / 2 * interval '1 hour',
       'customer' || n || '@example.com'
FROM generate_series(1, 30) n;
