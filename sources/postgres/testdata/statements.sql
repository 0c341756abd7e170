-- The first page
SELECT "made" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  ORDER BY "made" DESC, "id" DESC LIMIT 21;

-- A later page
SELECT "made" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  WHERE ("made", "id") < ($1::timestamptz, $2::int8)
  ORDER BY "made" DESC, "id" DESC LIMIT 21;
-- with [2024-05-01T12:00:00Z, 2]

-- After a time that is finer than the column
SELECT "made" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  WHERE "made" <= $1::timestamptz
  ORDER BY "made" DESC, "id" DESC LIMIT 21;
-- with [2024-05-01T12:00:00Z]

-- Between two rows
SELECT "made" AS _0, "id" AS _1, "status" AS _2, (("made", "id") > ($1::timestamptz, $2::int8)) AS _in
  FROM orders
  WHERE "made" >= $3::timestamptz AND ("made", "id") < ($4::timestamptz, $5::int8)
  ORDER BY "made" DESC, "id" DESC LIMIT 21;
-- with [2024-05-01T12:00:00Z, 1, 2024-05-01T12:00:00Z, 2024-05-01T12:00:00Z, 2]

-- Mixed directions
SELECT _p._0, _p._1, _p._2, _p._3
  FROM ((SELECT "status" AS _0, "made" AS _1, "id" AS _2, "status" AS _3
  FROM orders
  WHERE "status" > $1::text
  ORDER BY "status", "made" DESC, "id" DESC LIMIT 21)
  UNION ALL (SELECT "status" AS _0, "made" AS _1, "id" AS _2, "status" AS _3
  FROM orders
  WHERE "status" = ANY(ARRAY[$2::text]) AND ("made", "id") < ($3::timestamptz, $4::int8)
  ORDER BY "status", "made" DESC, "id" DESC LIMIT 21)) _p
  ORDER BY _p._0, _p._1 DESC, _p._2 DESC LIMIT 21;
-- with [open, open, 2024-05-01T12:00:00Z, 2]

-- A nullable key, after a value
SELECT _p._0, _p._1, _p._2
  FROM ((SELECT "sent" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  WHERE "sent" IS NULL
  ORDER BY "sent", "id" LIMIT 21)
  UNION ALL (SELECT "sent" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  WHERE ("sent", "id") > ($1::timestamptz, $2::int8)
  ORDER BY "sent", "id" LIMIT 21)) _p
  ORDER BY _p._0, _p._1 LIMIT 21;
-- with [2024-05-01T12:00:00Z, 2]

-- A nullable key, after a NULL
SELECT "sent" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  WHERE "sent" IS NULL AND "id" > $1::int8
  ORDER BY "sent", "id" LIMIT 21;
-- with [2]

-- IN in front of an index
SELECT _p._0, _p._1, _p._2
  FROM ((SELECT "made" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  WHERE "status" = ANY(ARRAY[$1::text])
  ORDER BY "status", "made" DESC, "id" DESC LIMIT 21)
  UNION ALL (SELECT "made" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  WHERE "status" = ANY(ARRAY[$2::text])
  ORDER BY "status", "made" DESC, "id" DESC LIMIT 21)) _p
  ORDER BY _p._0 DESC, _p._1 DESC LIMIT 21;
-- with [due, open]

-- A range that the cursor has passed
SELECT "made" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  WHERE ("made", "id") < ($1::timestamptz, $2::int8)
  ORDER BY "made" DESC, "id" DESC LIMIT 21;
-- with [2024-05-01T12:00:00Z, 2]

-- A prefix
SELECT "made" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  WHERE "status" >= $1::text AND "status" < $2::text
  ORDER BY "made" DESC, "id" DESC LIMIT 21;
-- with [10%, 10&]

-- A clause
SELECT "made" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  WHERE (owner = $1 OR owner = 0)
  ORDER BY "made" DESC, "id" DESC LIMIT 21;
-- with [1]

-- A count
SELECT count(*)
  FROM (SELECT "made" AS _0, "id" AS _1
  FROM orders
  ORDER BY "made" DESC, "id" DESC LIMIT 1001) _c;

-- A level of nested pages
SELECT _p._0, _p._1, _p._2, _u._n
  FROM unnest((SELECT $1::int8[])) WITH ORDINALITY _u(_e0, _n), LATERAL (SELECT "made" AS _0, "id" AS _1, "status" AS _2
  FROM orders
  WHERE "owner" = ANY(ARRAY[_u._e0])
  ORDER BY "owner" DESC, "made" DESC, "id" DESC LIMIT 6) _p;
-- with [[1, 2]]

-- A level of look-ups
SELECT "status" AS _0, "id"
  FROM orders
  WHERE "id" = ANY(coalesce((SELECT $1::int8[])));
-- with [[1, 2]]

-- Through a link
SELECT _p._0, _p._1, _u._n
  FROM unnest((SELECT $1::int8[])) WITH ORDINALITY _u(_e0, _n), LATERAL (SELECT _link._l1 AS _0, "status" AS _1
  FROM (SELECT "owner" AS _l0, "item" AS _l1
  FROM stars) _link JOIN orders ON "id" = _link._l1
  WHERE _link._l0 = ANY(ARRAY[_u._e0])
  ORDER BY _link._l0 DESC, _link._l1 DESC LIMIT 6) _p;
-- with [[1, 2]]

