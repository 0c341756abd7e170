-- The first page
SELECT CAST(`made` AS CHAR) AS _0, `id` AS _1, `status` AS _2
  FROM `orders` FORCE INDEX (`by_made`)
  ORDER BY `made` DESC, `id` DESC LIMIT 21;

-- A later page
SELECT CAST(`made` AS CHAR) AS _0, `id` AS _1, `status` AS _2
  FROM `orders` FORCE INDEX (`by_made`)
  WHERE (`made` < ? OR `made` = ? AND `id` < ?)
  ORDER BY `made` DESC, `id` DESC LIMIT 21;
-- with [2024-05-01 12:00:00.000000, 2024-05-01 12:00:00.000000, 2]

-- After a time that is finer than the column
SELECT CAST(`made` AS CHAR) AS _0, `id` AS _1, `status` AS _2
  FROM `orders` FORCE INDEX (`by_made`)
  WHERE `made` <= ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21;
-- with [2024-05-01 12:00:00.000000]

-- Between two rows
SELECT CAST(`made` AS CHAR) AS _0, `id` AS _1, `status` AS _2, ((`made` > ? OR `made` = ? AND `id` > ?)) AS _in
  FROM `orders` FORCE INDEX (`by_made`)
  WHERE `made` >= ? AND (`made` < ? OR `made` = ? AND `id` < ?)
  ORDER BY `made` DESC, `id` DESC LIMIT 21;
-- with [2024-05-01 12:00:00.000000, 2024-05-01 12:00:00.000000, 1, 2024-05-01 12:00:00.000000, 2024-05-01 12:00:00.000000, 2024-05-01 12:00:00.000000, 2]

-- Mixed directions
SELECT `status` AS _0, CAST(`made` AS CHAR) AS _1, `id` AS _2, `status` AS _3
  FROM `orders` FORCE INDEX (`by_status`)
  WHERE (`status` > ? OR `status` = ? AND `made` < ? OR `status` = ? AND `made` = ? AND `id` < ?)
  ORDER BY `status`, `made` DESC, `id` DESC LIMIT 21;
-- with [open, open, 2024-05-01 12:00:00.000000, open, 2024-05-01 12:00:00.000000, 2]

-- A nullable key, after a value
SELECT CAST(_p._0 AS CHAR), _p._1, _p._2
  FROM ((SELECT `sent` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` FORCE INDEX (`by_sent`)
  WHERE `sent` IS NULL
  ORDER BY `id` LIMIT 21)
  UNION ALL (SELECT `sent` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` FORCE INDEX (`by_sent`)
  WHERE (`sent` > ? OR `sent` = ? AND `id` > ?)
  ORDER BY `sent`, `id` LIMIT 21)) _p
  ORDER BY _p._0 IS NULL, _p._0, _p._1 LIMIT 21;
-- with [2024-05-01 12:00:00.000000, 2024-05-01 12:00:00.000000, 2]

-- A nullable key, after a NULL
SELECT CAST(`sent` AS CHAR) AS _0, `id` AS _1, `status` AS _2
  FROM `orders` FORCE INDEX (`by_sent`)
  WHERE `sent` IS NULL AND `id` > ?
  ORDER BY `id` LIMIT 21;
-- with [2]

-- IN in front of an index
SELECT CAST(_p._0 AS CHAR), _p._1, _p._2
  FROM ((SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` FORCE INDEX (`by_status`)
  WHERE `status` = ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21)
  UNION ALL (SELECT `made` AS _0, `id` AS _1, `status` AS _2
  FROM `orders` FORCE INDEX (`by_status`)
  WHERE `status` = ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21)) _p
  ORDER BY _p._0 DESC, _p._1 DESC LIMIT 21;
-- with [due, open]

-- A range that the cursor has passed
SELECT CAST(`made` AS CHAR) AS _0, `id` AS _1, `status` AS _2
  FROM `orders` FORCE INDEX (`by_made`)
  WHERE (`made` < ? OR `made` = ? AND `id` < ?)
  ORDER BY `made` DESC, `id` DESC LIMIT 21;
-- with [2024-05-01 12:00:00.000000, 2024-05-01 12:00:00.000000, 2]

-- A prefix
SELECT CAST(`made` AS CHAR) AS _0, `id` AS _1, `status` AS _2
  FROM `orders`
  WHERE `status` >= ? AND `status` < ?
  ORDER BY `made` DESC, `id` DESC LIMIT 21;
-- with [10%, 10&]

-- A clause
SELECT CAST(`made` AS CHAR) AS _0, `id` AS _1, `status` AS _2
  FROM `orders` FORCE INDEX (`by_made`)
  WHERE (owner = ? OR owner = 0)
  ORDER BY `made` DESC, `id` DESC LIMIT 21;
-- with [1]

-- A count
SELECT count(*)
  FROM (SELECT `made` AS _0, `id` AS _1
  FROM `orders` FORCE INDEX (`by_made`)
  ORDER BY `made` DESC, `id` DESC LIMIT 1001) _c;

-- A level of nested pages
(SELECT CAST(`made` AS CHAR) AS _0, `id` AS _1, `status` AS _2, 1 AS _n
  FROM `orders` FORCE INDEX (`by_owner`)
  WHERE `owner` = ?
  ORDER BY `made` DESC, `id` DESC LIMIT 6)
  UNION ALL (SELECT CAST(`made` AS CHAR) AS _0, `id` AS _1, `status` AS _2, 2 AS _n
  FROM `orders` FORCE INDEX (`by_owner`)
  WHERE `owner` = ?
  ORDER BY `made` DESC, `id` DESC LIMIT 6);
-- with [1, 2]

-- A level of look-ups
SELECT `status` AS _0, `id`
  FROM `orders` FORCE INDEX (`PRIMARY`)
  WHERE `id` IN (?, ?);
-- with [1, 2]

-- Through a link
(SELECT _link._l1 AS _0, `status` AS _1, 1 AS _n
  FROM (SELECT `owner` AS _l0, `item` AS _l1
  FROM `stars` FORCE INDEX (`PRIMARY`)) _link STRAIGHT_JOIN `orders` ON `id` = _link._l1
  WHERE _link._l0 = ?
  ORDER BY _link._l1 DESC LIMIT 6)
  UNION ALL (SELECT _link._l1 AS _0, `status` AS _1, 2 AS _n
  FROM (SELECT `owner` AS _l0, `item` AS _l1
  FROM `stars` FORCE INDEX (`PRIMARY`)) _link STRAIGHT_JOIN `orders` ON `id` = _link._l1
  WHERE _link._l0 = ?
  ORDER BY _link._l1 DESC LIMIT 6);
-- with [1, 2]

