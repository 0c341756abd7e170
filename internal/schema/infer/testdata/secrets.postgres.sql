-- A secret as the key, as a second unique column, and copied with and without a foreign key.
CREATE TABLE invites (code text PRIMARY KEY, email text);
CREATE TABLE signups (id integer PRIMARY KEY, via text REFERENCES invites);
CREATE INDEX ON signups (via, id);
CREATE TABLE session_activations (id integer PRIMARY KEY, session_id text NOT NULL UNIQUE, agent text);
CREATE TABLE user_sessions (id text PRIMARY KEY);
CREATE TABLE page_views (id integer PRIMARY KEY, session_id text);
CREATE INDEX ON page_views (session_id, id);
CREATE TABLE api (key uuid PRIMARY KEY, name text NOT NULL UNIQUE);

-- An id is the secret if the row expires and has no other.
CREATE TABLE password_resets (id uuid PRIMARY KEY, expires_at timestamptz);
CREATE TABLE invitations (id uuid PRIMARY KEY, token text, expires_at timestamptz);
CREATE TABLE yoga_sessions (id uuid PRIMARY KEY, starts_at timestamptz);

-- Supabase's schemas, beside one of the application's.
CREATE SCHEMA auth;
CREATE TYPE auth.aal_level AS ENUM ('aal1', 'aal2');
CREATE TABLE auth.users (instance_id uuid, id uuid PRIMARY KEY, email text);
CREATE TABLE auth.sessions (id uuid PRIMARY KEY, aal auth.aal_level);
CREATE SCHEMA storage;
CREATE TABLE storage.buckets (id text PRIMARY KEY);
CREATE SCHEMA billing;
CREATE TABLE billing.plans (id integer PRIMARY KEY);
CREATE TABLE profiles (id uuid PRIMARY KEY REFERENCES auth.users);
CREATE TABLE auth_user (id integer PRIMARY KEY);

-- The records of tools.
CREATE TABLE schema_migrations (version text PRIMARY KEY);
CREATE TABLE "__EFMigrationsHistory" ("MigrationId" text PRIMARY KEY);
CREATE TABLE migrations (id integer PRIMARY KEY, migration text, batch integer);
