-- Made-up rows, the same on every engine. The view "wanted" holds how many, in all tables together.
--
--   Account 1, "busy", follows 500 accounts that post all the time, and has much of everything.
--   Account 2, "quiet", follows 500 that fell silent halfway, and has done nothing since.
--   Account 3, "empty", has nothing.
--   Account 12, "loud", writes one post in 50. Account 1 follows it, and has blocked it.

CREATE TEMP TABLE sizes AS
SELECT total / 100 * 2 AS accounts, total * 40 / 100 AS posts, total / 10 AS tenth, total / 5 AS messages, total / 100 AS reports, total / 1000 AS rooms
FROM wanted;

CREATE TEMP TABLE words (n integer PRIMARY KEY, colour text, animal text, place text);
INSERT INTO words VALUES
  (0, 'amber', 'badger', 'bridge'), (1, 'black', 'crane', 'canal'), (2, 'blue', 'deer', 'cliff'), (3, 'brown', 'eel', 'dune'),
  (4, 'copper', 'finch', 'ferry'), (5, 'golden', 'fox', 'forest'), (6, 'green', 'hare', 'garden'), (7, 'grey', 'heron', 'harbour'),
  (8, 'ivory', 'lynx', 'island'), (9, 'jade', 'mole', 'lake'), (10, 'olive', 'moth', 'marsh'), (11, 'orange', 'newt', 'meadow'),
  (12, 'pink', 'otter', 'mill'), (13, 'red', 'owl', 'orchard'), (14, 'rusty', 'pike', 'quarry'), (15, 'silver', 'seal', 'river'),
  (16, 'violet', 'stag', 'station'), (17, 'white', 'toad', 'tower'), (18, 'yellow', 'wren', 'valley');

INSERT INTO accounts
SELECT i, handle, CASE i % 5 WHEN 0 THEN 'NZ' WHEN 1 THEN 'DE' WHEN 2 THEN 'BR' WHEN 3 THEN 'KE' ELSE 'JP' END, handle || '@example.com'
FROM (
  SELECT i, CASE i WHEN 1 THEN 'busy' WHEN 2 THEN 'quiet' WHEN 3 THEN 'empty' WHEN 4 THEN 'admin' WHEN 12 THEN 'loud' ELSE 'user' || i END AS handle
  FROM series LIMIT (SELECT accounts FROM sizes)
) s;

INSERT INTO follows SELECT 1, 10 + 2 * i FROM series LIMIT 500;
INSERT INTO follows SELECT 2, 9 + 2 * i FROM series LIMIT 500;
INSERT INTO follows
SELECT 11 + (i - 1) / 40, 11 + i * 7919 % (accounts - 10) FROM (SELECT i FROM series LIMIT (SELECT tenth * 8 / 10 FROM sizes)) s, sizes;

INSERT INTO blocks SELECT 1, 2 + 10 * i FROM series LIMIT 10;
INSERT INTO blocks SELECT 10 + i, 12 FROM series LIMIT (SELECT accounts / 2 FROM sizes);

-- Odd accounts post only in the first half.
INSERT INTO posts
SELECT i, CASE WHEN i % 200 = 0 THEN 1 WHEN i % 50 = 1 THEN 12 WHEN is_late THEN author + author % 2 ELSE author END,
       'Saw one ' || c.colour || ' ' || a.animal || ' near the ' || p.place || CASE WHEN i % 7 = 0 THEN '. What a fine ' || a.animal || '!' ELSE '.' END, at
FROM (
  SELECT i, at, 11 + i * 7919 % (accounts - 10) AS author, i > posts / 2 AS is_late
  FROM (SELECT * FROM series LIMIT (SELECT posts FROM sizes)) s, sizes
) s
JOIN words a ON a.n = i % 19 JOIN words p ON p.n = i / 19 % 19 JOIN words c ON c.n = i / 361 % 19;

-- "wildlife" is on one post in eight, and "lastyear" only on the oldest.
INSERT INTO tags SELECT n + 4, animal FROM words;
INSERT INTO tags VALUES (1, 'wildlife'), (2, 'lastyear'), (3, 'unused');
INSERT INTO tags SELECT 100 + i, 'topic' || i FROM series LIMIT (SELECT reports FROM sizes);
INSERT INTO post_tags SELECT 1, 8 * i FROM series LIMIT (SELECT posts / 8 FROM sizes);
INSERT INTO post_tags SELECT 2, i FROM series LIMIT 1000;
INSERT INTO post_tags SELECT (8 * i - 5) % 19 + 4, 8 * i - 5 FROM series LIMIT (SELECT posts / 8 FROM sizes);

-- Account 1 gives one like in five, and not in the order of the posts.
INSERT INTO likes
SELECT CASE WHEN i % 5 = 0 THEN 1 ELSE 11 + i % (accounts - 10) END, 1 + i * 7919 % (posts - 1), at
FROM (SELECT * FROM series LIMIT (SELECT tenth FROM sizes)) s, sizes;

-- Room 1 has a third of the messages. Room 2 has only the oldest, and room 3 has none.
INSERT INTO rooms SELECT i, 'Room ' || i FROM series LIMIT (SELECT rooms FROM sizes);
INSERT INTO members VALUES (1, 1), (2, 1), (3, 1), (2, 2);
INSERT INTO members SELECT 1 + (i - 1) / 10, 10 + i FROM series LIMIT (SELECT rooms * 10 FROM sizes);
INSERT INTO messages
SELECT i, room, 1 + 10 * room + i % 10, 'Meet at the ' || place || '?', at
FROM (
  SELECT i, at, CASE WHEN i % 3 = 0 THEN 1 WHEN i < 2000 THEN 2 ELSE 4 + i % (rooms - 3) END AS room
  FROM (SELECT * FROM series LIMIT (SELECT messages FROM sizes)) s, sizes
) s
JOIN words ON n = i % 19;

-- Account 1 gets one notification in five, and has not seen the newest tenth. Account 2 has seen all of its own.
INSERT INTO notifications
SELECT i, CASE WHEN i % 5 = 0 THEN 1 WHEN i < 2000 THEN 2 ELSE 11 + i % (accounts - 10) END,
       CASE i % 3 WHEN 0 THEN 'Message' WHEN 1 THEN 'Post' ELSE 'Account' END,
       CASE i % 3 WHEN 2 THEN 1 + i % accounts ELSE i END, i <= tenth * 9 / 10, at
FROM (SELECT * FROM series LIMIT (SELECT tenth FROM sizes)) s, sizes;

INSERT INTO reports
SELECT i, 11 + i * 7919 % (accounts - 10), 1 + i * 31 % posts,
       CASE WHEN i % 23 = 0 THEN 'open' WHEN i % 3 = 0 THEN 'upheld' ELSE 'dismissed' END,
       CASE WHEN i % 29 = 0 THEN 'fraud' WHEN i % 7 < 4 THEN 'spam' WHEN i % 7 < 6 THEN 'abuse' ELSE 'other' END, at
FROM (SELECT * FROM series LIMIT (SELECT reports FROM sizes)) s, sizes;
