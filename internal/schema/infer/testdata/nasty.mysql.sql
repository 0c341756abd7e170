CREATE TABLE Kinds (
  id int unsigned PRIMARY KEY, tiny tinyint, flag tinyint(1), medium mediumint unsigned, huge bigint unsigned, single float, wide double,
  exact decimal(30, 10), bits bit(5), padded char(3), name varchar(40) COMMENT 'What it''s called', note longtext, raw varbinary(16), big_raw blob,
  day date, clock time, local datetime(6), instant timestamp NULL, made year, spot point,
  size enum('small', 'X-Large', 'it''s', '') NOT NULL, colours set('red', 'green'),
  INDEX (size), INDEX (huge), INDEX (flag, local), INDEX (note(10)), FULLTEXT (name)
) COMMENT 'Every kind of column.';
CREATE TABLE `order` (
  `key` varchar(10) PRIMARY KEY, `größe` int, `a``b` int, kindID int unsigned, size enum('s', 'm'),
  FOREIGN KEY (kindID) REFERENCES Kinds (id)
);
CREATE TABLE events (id bigint, day date, PRIMARY KEY (id, day)) PARTITION BY HASH (id) PARTITIONS 2;
CREATE TABLE heap (a int);
CREATE TABLE gone (id int);
CREATE VIEW broken AS SELECT id FROM gone;
DROP TABLE gone;
