-- A table that has only its rowid takes no name from one that has a key.
CREATE TABLE users (id INTEGER PRIMARY KEY);
CREATE TABLE user (name TEXT);
CREATE TABLE tags (id INTEGER PRIMARY KEY);
CREATE TABLE users_tags (user_id INTEGER REFERENCES users, tag_id INTEGER REFERENCES tags, PRIMARY KEY (user_id, tag_id));
CREATE TABLE pins (user_id INTEGER REFERENCES users, tag_id INTEGER REFERENCES tags, UNIQUE (user_id, tag_id));
