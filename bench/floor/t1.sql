-- The usual SQL for a timeline, of 500 accounts that post all the time.
SELECT id, author_id, body, created_at FROM posts
WHERE author_id IN (SELECT followee_id FROM follows WHERE follower_id = 1) AND (created_at, id) < ($1, $2)
ORDER BY created_at DESC, id DESC LIMIT 51;
