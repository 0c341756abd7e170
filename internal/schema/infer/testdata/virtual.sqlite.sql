CREATE VIRTUAL TABLE search USING fts5(body);
CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);

-- What FTS4 leaves in a file. This build cannot create it.
CREATE TABLE docs_content (docid INTEGER PRIMARY KEY, c0body);
CREATE TABLE docs_segments (blockid INTEGER PRIMARY KEY, block BLOB);
CREATE TABLE docs_segdir (level INTEGER, idx INTEGER, root BLOB, PRIMARY KEY (level, idx));
CREATE TABLE docs_docsize (docid INTEGER PRIMARY KEY, size BLOB);
CREATE TABLE docs_stat (id INTEGER PRIMARY KEY, value BLOB);
CREATE TABLE pages_segments (blockid INTEGER PRIMARY KEY, block BLOB);

-- The application's own, under like names.
CREATE TABLE docs_authors (id INTEGER PRIMARY KEY);
CREATE TABLE pages_content (id INTEGER PRIMARY KEY, body TEXT);
CREATE TABLE road_segments (id INTEGER PRIMARY KEY);

PRAGMA writable_schema = ON;
INSERT INTO sqlite_schema VALUES
  ('table', 'docs', 'docs', 0, 'CREATE VIRTUAL TABLE docs USING fts4(body)'),
  ('table', 'pages', 'pages', 0, 'CREATE VIRTUAL TABLE pages USING FTS4(content="pages_content", body)');
