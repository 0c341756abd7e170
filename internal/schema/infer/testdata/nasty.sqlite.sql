CREATE TABLE Kinds (
  KindId INTEGER PRIMARY KEY, Tiny TINYINT, Price NUMERIC(10, 2), Ratio REAL, Flag BOOLEAN, Name NVARCHAR(40) COLLATE NOCASE, Raw BLOB,
  Day DATE, SeenAt DATETIME, Stamp TIMESTAMP, Uid UUID, Doc JSON, Untyped, Odd WHATEVER, Doubled INTEGER AS (Tiny * 2)
);
INSERT INTO Kinds (KindId, Flag, Day, SeenAt, Stamp, Untyped) VALUES (1, 1, '2024-05-01', '2024-05-01 10:00:00', 1714557600, 1.5);
CREATE INDEX KindsName ON Kinds (Name);
CREATE INDEX KindsSeen ON Kinds (SeenAt DESC);
CREATE INDEX KindsFlag ON Kinds (Flag, Day);
CREATE INDEX KindsLower ON Kinds (lower(Name));
CREATE INDEX KindsPartial ON Kinds (Ratio) WHERE Flag;

-- References in another case, to no column, to no table, and between unlike types.
CREATE TABLE `group` (
  `order` TEXT PRIMARY KEY, kindID INTEGER REFERENCES kinds, ghost_id INTEGER REFERENCES ghosts, blob_id BLOB REFERENCES Kinds (kindid)
) WITHOUT ROWID;
CREATE TABLE "" (id INTEGER PRIMARY KEY);
CREATE TABLE "😀" (id INTEGER PRIMARY KEY, "" TEXT);
CREATE TABLE heap (a, b);
CREATE TABLE kinds_groups (kind_id INTEGER REFERENCES Kinds, group_order TEXT REFERENCES `group`);
CREATE VIRTUAL TABLE search USING fts5(body);
CREATE VIEW flagged AS SELECT KindId AS Id, Name, Tiny + 1 AS Next FROM Kinds WHERE Flag;
CREATE TABLE gone (id INTEGER);
CREATE VIEW broken AS SELECT id FROM gone;
DROP TABLE gone;
