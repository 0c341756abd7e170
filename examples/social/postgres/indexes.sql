CREATE INDEX posts_words ON posts USING gin (to_tsvector('english', body));
