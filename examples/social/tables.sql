CREATE TABLE accounts (id integer PRIMARY KEY, handle text NOT NULL UNIQUE, country text NOT NULL, email text NOT NULL);
CREATE TABLE follows (follower_id integer NOT NULL, followee_id integer NOT NULL, PRIMARY KEY (follower_id, followee_id));
CREATE TABLE blocks (blocker_id integer NOT NULL, blocked_id integer NOT NULL, PRIMARY KEY (blocker_id, blocked_id));

CREATE TABLE posts (id integer PRIMARY KEY, author_id integer NOT NULL, body text NOT NULL, created_at timestamptz NOT NULL);
CREATE TABLE tags (id integer PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE post_tags (tag_id integer NOT NULL, post_id integer NOT NULL, PRIMARY KEY (tag_id, post_id));
CREATE TABLE likes (account_id integer NOT NULL, post_id integer NOT NULL, liked_at timestamptz NOT NULL, PRIMARY KEY (account_id, post_id));

CREATE TABLE notifications (
  id integer PRIMARY KEY, account_id integer NOT NULL, target_type text NOT NULL, target_id integer NOT NULL,
  seen boolean NOT NULL, created_at timestamptz NOT NULL
);

CREATE TABLE rooms (id integer PRIMARY KEY, name text NOT NULL);
CREATE TABLE members (room_id integer NOT NULL, account_id integer NOT NULL, PRIMARY KEY (room_id, account_id));
CREATE TABLE messages (id integer PRIMARY KEY, room_id integer NOT NULL, author_id integer NOT NULL, body text NOT NULL, created_at timestamptz NOT NULL);

CREATE TABLE reports (
  id integer PRIMARY KEY, reporter_id integer NOT NULL, post_id integer NOT NULL, status text NOT NULL, reason text NOT NULL,
  created_at timestamptz NOT NULL
);
