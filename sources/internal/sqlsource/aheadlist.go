package sqlsource

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// MariaDB has no LATERAL, and MySQL's reads all of a parent's rows. So there a lower level first lists its parents in
// a variable of the session. It then makes its usual seek for each place in that list:
//
//	SELECT JSON_ARRAYAGG(_e0 + 0) INTO @riffle_parents FROM (…) _u WHERE _e0 IS NOT NULL;
//	SELECT @riffle_parents;
//	(SELECT …, 1 AS _n FROM orders WHERE customer_id = CAST(JSON_EXTRACT(@riffle_parents, '$[0]') AS SIGNED) … LIMIT 11)
//	UNION ALL (SELECT …, 2 AS _n …)
//
// A place past the end of the list is NULL, and finds nothing.

const (
	listVariable          = "@riffle_parents"
	listItem     Template = "CAST(JSON_EXTRACT(" + listVariable + ", {}) AS SIGNED)"

	// listedSeekCost is about how much longer a seek takes with a place in the list than with its parent's value.
	listedSeekCost = 40 * time.Microsecond
)

// maxListedSeeks returns how many seeks of one read may use a list, and still cost less than the round trip that they save.
// They are never more than a chain, since the server must parse the seek of each place even if the list is short.
func (s *Source) maxListedSeeks() int {
	server := s.batcher()
	if server == nil {
		return 0
	}
	return min(max(1, int(server.RoundTrip()/listedSeekCost)), batchedChain)
}

// takesList reports whether the read can find its parents in a list, with no more than some seeks.
func (r *lowerRead) takesList(d *Dialect, maxSeeks int) bool {
	q := r.q
	if !r.followsKeys(d) || len(q.match) != 1 || q.match[0].Stored != connection.Int || r.isBounded(q.match[0]) {
		return false
	}
	// A view may not pass a condition with a variable on to its tables, and a subquery may be planned around it. Look-ups are joined.
	if !q.isPlain() || q.alternatives != nil || r.isLookUp() {
		return false
	}
	seeks := r.keys.upper.rows * len(q.branches(d, r.read, r.read.Equal))
	return seeks > 0 && seeks <= maxSeeks
}

// writeListed adds the read's statement, after the one that lists the parents if this is its level's first read.
func (r *lowerRead) writeListed(ctx context.Context, out *outbox, d *Dialect) error {
	if r.keys.listed == nil {
		if err := out.add(ctx, r.read, r.keys.list(d)); err != nil {
			return err
		}
	}
	places := make([]connection.Value, r.keys.upper.rows)
	r.parents = make([]parent, len(places))
	for i := range places {
		places[i] = connection.TextValue("$[" + strconv.Itoa(i) + "]")
		r.parents[i] = parent{index: i, equal: places[i : i+1]}
	}
	return r.writeStatements(ctx, out, d)
}

// list returns the statement that sets the variable, and reads it back.
func (k *parentKeys) list(d *Dialect) Statement {
	k.listed = make([]connection.Value, 0, k.upper.rows)
	w := &Writer{dialect: d, sql: make([]byte, 0, 512)}
	w.SQL("SELECT JSON_ARRAYAGG(_e0 + 0) INTO ", listVariable, " FROM (") // adding 0 drops the zeros of ZEROFILL
	k.write(w)
	w.SQL(") _u WHERE _e0 IS NOT NULL; SELECT ", listVariable)
	return Statement{SQL: string(w.sql), Args: w.args, SetsVariable: true, Row: func(row []connection.Value) error {
		if row[0].IsNull() {
			return nil
		}
		var keys []int64
		err := json.Unmarshal([]byte(row[0].String()), &keys)
		for _, key := range keys {
			k.listed = append(k.listed, connection.IntValue(key))
		}
		return err
	}}
}
