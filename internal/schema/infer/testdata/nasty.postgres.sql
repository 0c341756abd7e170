CREATE TYPE mood AS ENUM ('sad', 'So-so', 'so so', '', '1st', 'true', '😀');
CREATE TYPE "order" AS ENUM ('asc', 'desc');
CREATE TYPE nothing AS ENUM ();
CREATE TYPE pair AS (a integer, b text);
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE TABLE kinds (
  id uuid PRIMARY KEY, tiny smallint, whole integer, big bigint, single real, wide double precision, exact numeric, cash money,
  flag boolean, padded char(3), note text, raw bytea, day date, clock time, zoned_clock timetz, local timestamp, instant timestamptz,
  span interval, doc json, docb jsonb, markup xml, address inet, bits bit(3), spot point, period daterange, search tsvector,
  mood mood NOT NULL, moods mood[], way "order", never nothing, pair pair, amount positive, numbers integer[], labels text[]
);
CREATE INDEX ON kinds (mood, id);
CREATE INDEX ON kinds (flag, instant NULLS FIRST, id);
CREATE INDEX ON kinds (day DESC, id DESC);
CREATE INDEX ON kinds (tiny, exact DESC NULLS LAST, id DESC);
CREATE INDEX ON kinds (raw, id);
CREATE INDEX ON kinds (numbers, id);
CREATE INDEX ON kinds (docb, id);
CREATE INDEX ON kinds (address, id);
CREATE INDEX ON kinds (wide, id);
CREATE INDEX kinds_lower ON kinds (lower(note));
CREATE INDEX ON kinds USING hash (whole);
CREATE INDEX ON kinds USING gin (labels);
CREATE INDEX ON kinds (big) WHERE flag;
COMMENT ON TABLE kinds IS E'Every "kind" of column.\nA \\ and """ and \x01 too.';
COMMENT ON COLUMN kinds.cash IS 'Größe 😀';

-- Names that are reserved, collide, or are no GraphQL names.
CREATE TABLE "Orders" (
  "ID" integer PRIMARY KEY, "rowId" integer, "userName" text, user_name text, "User Name" text, "select" text, "2fa" text,
  __typename text, "%" text, " " text, "a""b" text, "line
break" text, "imageURLs" text, address_1 text, first integer
);
CREATE INDEX ON "Orders" (first, "ID");
CREATE TABLE order_edges (id integer PRIMARY KEY);
CREATE TABLE order_connections (id integer PRIMARY KEY);
CREATE TABLE nodes (id integer PRIMARY KEY);
CREATE TABLE page_info (id integer PRIMARY KEY);
CREATE TABLE subscriptions (id integer PRIMARY KEY);
CREATE TABLE "user" (id integer PRIMARY KEY);
CREATE TABLE users (id integer PRIMARY KEY);
CREATE TABLE news (id integer PRIMARY KEY);
CREATE TABLE "2024_sales" (id integer PRIMARY KEY);
CREATE TABLE "a.b" (id integer PRIMARY KEY);
CREATE TABLE "größen" ("nümmer" integer PRIMARY KEY, "цена" integer, "名前" text);
CREATE TABLE no_columns ();

-- Several schemas, partitions and views.
CREATE SCHEMA audit;
CREATE TABLE audit.users (id integer PRIMARY KEY, user_id integer REFERENCES public.users);
CREATE TABLE events (id bigint, at timestamptz, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
CREATE TABLE events_2024 PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
CREATE INDEX ON events (at, id);
CREATE TABLE event_notes (id integer PRIMARY KEY, at timestamptz, event_id bigint, FOREIGN KEY (at, event_id) REFERENCES events (at, id));
CREATE INDEX ON event_notes (event_id, at, id);
CREATE MATERIALIZED VIEW totals AS SELECT first, count(*) FROM "Orders" GROUP BY first;
CREATE UNIQUE INDEX ON totals (first);
CREATE VIEW grouped AS SELECT whole + 1 AS id FROM kinds GROUP BY 1;

-- Keys that are unique indexes, nullable or secret, and foreign keys to them.
CREATE TABLE countries (code char(2) NOT NULL UNIQUE, alias text UNIQUE);
CREATE TABLE cities (id integer PRIMARY KEY, country char(2) REFERENCES countries (code), old_alias text REFERENCES countries (alias));
CREATE TABLE drafts (slug text UNIQUE);
CREATE TABLE sessions (id text PRIMARY KEY);
CREATE TABLE visits (id integer PRIMARY KEY, session_id text REFERENCES sessions);
CREATE INDEX ON visits (session_id);

-- A tenant in every key.
CREATE TABLE orgs (id integer PRIMARY KEY);
CREATE TABLE people (org_id integer REFERENCES orgs, id integer, PRIMARY KEY (org_id, id));
CREATE TABLE teams (org_id integer REFERENCES orgs, id integer, PRIMARY KEY (org_id, id));
CREATE TABLE memberships (
  org_id integer REFERENCES orgs, person_id integer, team_id integer, joined_at timestamptz, PRIMARY KEY (org_id, person_id, team_id),
  FOREIGN KEY (org_id, person_id) REFERENCES people, FOREIGN KEY (org_id, team_id) REFERENCES teams
);
