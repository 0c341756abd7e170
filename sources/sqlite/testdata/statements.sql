-- The first page
SELECT +_p._0, +_p._1, +_p._2
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_made`
  ORDER BY `made` DESC, `id` DESC LIMIT 21) _p
  ORDER BY +_p._0 DESC, +_p._1 DESC;

-- A later page
SELECT +_p._0, +_p._1, +_p._2
  FROM (SELECT *
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_made`
  WHERE `made` < ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21)
  UNION ALL SELECT *
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_made`
  WHERE `made` = ? AND `id` < ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21)) _p
  ORDER BY +_p._0 DESC, +_p._1 DESC LIMIT 21;
-- with [2024-05-01T12:00:00.000000Z, 2024-05-01T12:00:00.000000Z, 2]

-- After a time that is finer than the column
SELECT +_p._0, +_p._1, +_p._2
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_made`
  WHERE `made` <= ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21) _p
  ORDER BY +_p._0 DESC, +_p._1 DESC;
-- with [2024-05-01T12:00:00.000000Z]

-- Between two rows
SELECT +_p._0, +_p._1, +_p._2, _p._in
  FROM (SELECT *
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2, ((`made` > ? OR `made` = ? AND `id` > ?)) AS _in
  FROM `orders` INDEXED BY `by_made`
  WHERE `made` >= ? AND `made` < ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21)
  UNION ALL SELECT *
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2, ((`made` > ? OR `made` = ? AND `id` > ?)) AS _in
  FROM `orders` INDEXED BY `by_made`
  WHERE `made` >= ? AND `made` = ? AND `id` < ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21)) _p
  ORDER BY +_p._0 DESC, +_p._1 DESC LIMIT 21;
-- with [2024-05-01T12:00:00.000000Z, 2024-05-01T12:00:00.000000Z, 1, 2024-05-01T12:00:00.000000Z, 2024-05-01T12:00:00.000000Z, 2024-05-01T12:00:00.000000Z, 2024-05-01T12:00:00.000000Z, 1, 2024-05-01T12:00:00.000000Z, 2024-05-01T12:00:00.000000Z, 2]

-- Mixed directions
SELECT +_p._0, +_p._1, +_p._2, +_p._3
  FROM (SELECT *
  FROM (SELECT `status` AS _0, `made` AS _1, `id` AS _2, `status` AS _3
  FROM `orders` INDEXED BY `by_status`
  WHERE `status` > ?
  ORDER BY `status`, `made` DESC, `id` DESC LIMIT 21)
  UNION ALL SELECT *
  FROM (SELECT `status` AS _0, `made` AS _1, `id` AS _2, `status` AS _3
  FROM `orders` INDEXED BY `by_status`
  WHERE `status` = ? AND `made` < ?
  ORDER BY `status`, `made` DESC, `id` DESC LIMIT 21)
  UNION ALL SELECT *
  FROM (SELECT `status` AS _0, `made` AS _1, `id` AS _2, `status` AS _3
  FROM `orders` INDEXED BY `by_status`
  WHERE `status` = ? AND `made` = ? AND `id` < ?
  ORDER BY `status`, `made` DESC, `id` DESC LIMIT 21)) _p
  ORDER BY +_p._0, +_p._1 DESC, +_p._2 DESC LIMIT 21;
-- with [open, open, 2024-05-01T12:00:00.000000Z, open, 2024-05-01T12:00:00.000000Z, 2]

-- A nullable key, after a value
SELECT +_p._0, +_p._1, +_p._2
  FROM (SELECT *
  FROM (SELECT `sent` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_sent`
  WHERE `sent` IS NULL
  ORDER BY `sent`, `id` LIMIT 21)
  UNION ALL SELECT *
  FROM (SELECT `sent` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_sent`
  WHERE `sent` > ?
  ORDER BY `sent`, `id` LIMIT 21)
  UNION ALL SELECT *
  FROM (SELECT `sent` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_sent`
  WHERE `sent` = ? AND `id` > ?
  ORDER BY `sent`, `id` LIMIT 21)) _p
  ORDER BY +_p._0 NULLS LAST, +_p._1 LIMIT 21;
-- with [2024-05-01T12:00:00.000000Z, 2024-05-01T12:00:00.000000Z, 2]

-- A nullable key, after a NULL
SELECT +_p._0, +_p._1, +_p._2
  FROM (SELECT `sent` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_sent`
  WHERE `sent` IS NULL AND `id` > ?
  ORDER BY `sent`, `id` LIMIT 21) _p
  ORDER BY +_p._0 NULLS LAST, +_p._1;
-- with [2]

-- IN in front of an index
SELECT +_p._0, +_p._1, +_p._2
  FROM (SELECT *
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_status`
  WHERE `status` = ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21)
  UNION ALL SELECT *
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_status`
  WHERE `status` = ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21)) _p
  ORDER BY +_p._0 DESC, +_p._1 DESC LIMIT 21;
-- with [due, open]

-- A range that the cursor has passed
SELECT +_p._0, +_p._1, +_p._2
  FROM (SELECT *
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_made`
  WHERE `made` < ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21)
  UNION ALL SELECT *
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_made`
  WHERE `made` = ? AND `id` < ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21)) _p
  ORDER BY +_p._0 DESC, +_p._1 DESC LIMIT 21;
-- with [2024-05-01T12:00:00.000000Z, 2024-05-01T12:00:00.000000Z, 2]

-- A prefix
SELECT +_p._0, +_p._1, +_p._2
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders`
  WHERE `status` >= ? AND `status` < ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21) _p
  ORDER BY +_p._0 DESC, +_p._1 DESC;
-- with [10%, 10&]

-- A clause
SELECT +_p._0, +_p._1, +_p._2
  FROM (SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` INDEXED BY `by_made`
  WHERE (owner = ? OR owner = 0)
  ORDER BY `made` DESC, `id` DESC LIMIT 21) _p
  ORDER BY +_p._0 DESC, +_p._1 DESC;
-- with [1]

-- A count
SELECT count(*)
  FROM (SELECT `made` AS _0, `id` AS _1
  FROM `orders` INDEXED BY `by_made`
  ORDER BY `made` DESC, `id` DESC LIMIT 1001) _c;

-- A level of nested pages
SELECT *
  FROM (SELECT +`made` AS _0, +`id` AS _1, +`status` AS _2, 1 AS _n
  FROM `orders` INDEXED BY `by_owner`
  WHERE `owner` = +?
  ORDER BY `made` DESC, `id` DESC LIMIT 6)
  UNION ALL SELECT *
  FROM (SELECT +`made` AS _0, +`id` AS _1, +`status` AS _2, 2 AS _n
  FROM `orders` INDEXED BY `by_owner`
  WHERE `owner` = +?
  ORDER BY `made` DESC, `id` DESC LIMIT 6);
-- with [1, 2]

-- A level of look-ups
SELECT +`status` AS _0, +`id`
  FROM `orders` NOT INDEXED
  WHERE `id` IN (?, ?);
-- with [1, 2]

-- Through a link
SELECT *
  FROM (SELECT +_link._l1 AS _0, +`status` AS _1, 1 AS _n
  FROM (SELECT `owner` AS _l0, `item` AS _l1
  FROM `stars` INDEXED BY `sqlite_autoindex_stars_1`) _link CROSS JOIN `orders` ON `id` = _link._l1
  WHERE _link._l0 = +?
  ORDER BY _link._l1 DESC LIMIT 6)
  UNION ALL SELECT *
  FROM (SELECT +_link._l1 AS _0, +`status` AS _1, 2 AS _n
  FROM (SELECT `owner` AS _l0, `item` AS _l1
  FROM `stars` INDEXED BY `sqlite_autoindex_stars_1`) _link CROSS JOIN `orders` ON `id` = _link._l1
  WHERE _link._l0 = +?
  ORDER BY _link._l1 DESC LIMIT 6);
-- with [1, 2]

