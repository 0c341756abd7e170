-- Run after bench/timeline/social.sql. The usual way to give PostGraphile a timeline: it becomes Query.home.
-- The client gives the order, so that PostGraphile pages by keys and PostgreSQL can inline the function.
CREATE OR REPLACE FUNCTION home(account bigint) RETURNS SETOF posts LANGUAGE sql STABLE AS $$
  SELECT * FROM posts WHERE author_id IN (SELECT followee_id FROM follows WHERE follower_id = account)
$$;
COMMENT ON FUNCTION home IS '@behavior +orderBy +order';
