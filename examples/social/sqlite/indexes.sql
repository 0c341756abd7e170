-- An application that writes posts also needs triggers, to keep this current.
CREATE VIRTUAL TABLE posts_words USING fts5(body, content = posts, content_rowid = id);
INSERT INTO posts_words (posts_words) VALUES ('rebuild');

-- This stays empty. riffle check asks for it, so that a read after a write need not scan the spelling of times.
CREATE INDEX posts_created_at_strays_42994ea2 ON posts (created_at)
WHERE created_at <> '' AND NOT (typeof(created_at) = 'text' AND (
  created_at GLOB '????-??-?? ??:??:??.[0-9][0-9][0-9][0-9][0-9][0-9]' AND substr(created_at, 21, 6) <> '000000'
  OR created_at GLOB '????-??-?? ??:??:??'));
