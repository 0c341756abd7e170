-- The application's own, under names that platforms and tools use too.
CREATE SCHEMA auth;
CREATE TABLE auth.users (id integer PRIMARY KEY);
CREATE SCHEMA storage;
CREATE TABLE storage.shelves (id integer PRIMARY KEY);
CREATE TABLE migrations (id integer PRIMARY KEY, species text, year integer);
