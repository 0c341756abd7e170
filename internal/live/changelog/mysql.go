package changelog

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/rawsql"
)

type mysql struct{}

var (
	//go:embed sql/mysql_log.sql
	mysqlLog string
	//go:embed sql/mysql_trigger.sql
	mysqlTrigger string
	//go:embed sql/mysql_function.sql
	mysqlFunction string
)

const sourcesView = "riffle_log_sources"

const (
	// settleTime is far longer than a writer takes between getting a number and inserting its entry.
	settleTime = time.Minute
	// A replica cannot see its primary's open transactions, so it gives a gap up after replicaWait.
	replicaWait = time.Hour
	// firstEntries is how far below the newest entry a reader that is starting looks for open transactions.
	firstEntries = 5000
	// maxProbes is the most gaps that one statement asks about.
	maxProbes = 250
)

func (mysql) names() names {
	const now = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))"
	return names{
		changes: "riffle_log_changes", settings: "riffle_log_settings", firstParameter: "?", now: now,
		server: "IF(@@read_only, 'replica', 'primary')",
		// The variable keeps the search from locking the end of the log, where writers insert.
		prune: "SELECT max(seq) INTO @kept FROM (SELECT seq, written FROM riffle_log_changes ORDER BY seq LIMIT 1000000) c, riffle_log_settings " +
			"WHERE written < " + now + " - 1000000 * keep_seconds; DELETE FROM riffle_log_changes WHERE seq < @kept",
	}
}

func (mysql) label(ctx context.Context, db *rawsql.Database, nameInSQL string) (label, refusal string, _ error) {
	if strings.Contains(nameInSQL, "`.`") {
		return "", "it is in another database than its source's", nil
	}
	rows, err := db.Query(ctx, "SELECT @@version LIKE '%Vitess%' OR @@version LIKE '%PlanetScale%' LIMIT 1")
	if err == nil && rows[0][0].Int() != 0 {
		refusal = "Vitess has none"
	}
	return unquote(nameInSQL), refusal, err
}

var mysqlBytes = regexp.MustCompile(`^(\w*binary|\w*blob)`)

func (mysql) keyPart(row string, c keyColumn) string {
	value := row + "." + quote("`", c.Name)
	if mysqlBytes.MatchString(c.Type) {
		return literal(c.Name) + ", JSON_OBJECT('hex', HEX(" + value + "))"
	}
	return literal(c.Name) + ", CONVERT(" + value + " USING utf8mb4)"
}

func (d mysql) install(ctx context.Context, db *rawsql.Database, tables []*table, keepSeconds int64) (string, error) {
	names := d.names()
	var triggers strings.Builder
	for _, t := range tables {
		const insert = "INSERT INTO riffle_log_changes (written, table_name, row_key, is_new) VALUES (%s, %s, %s, %d);"
		setOld := "SET old_key = JSON_OBJECT(" + t.keyParts(d, "OLD") + ");"
		setNew := "SET new_key = JSON_OBJECT(" + t.keyParts(d, "NEW") + ");"
		logOld := fmt.Sprintf(insert, names.now, literal(t.label), "old_key", 0)
		logNew := fmt.Sprintf(insert, names.now, literal(t.label), "new_key", 1)
		logBoth := logOld + "\n  IF CAST(new_key AS BINARY) <> CAST(old_key AS BINARY) THEN\n    " + logNew + "\n  END IF;"
		write := func(event, keys, entries string) {
			triggers.WriteString(fill(mysqlTrigger, "event", event, "name", t.shortName(), "table", t.nameInSQL, "keys", keys, "entries", entries))
		}
		write("insert", setNew, logNew)
		write("update", setOld+"\n    "+setNew, logBoth)
		write("delete", setOld, logOld)
	}
	function, err := d.listFunction(ctx, db)
	return fill(mysqlLog, "now", names.now, "prune", names.prune, "keep", fmt.Sprint(keepSeconds), "triggers", triggers.String(), "function", function), err
}

// listFunction returns the part of the script that lets a user who has only SELECT see the triggers. MariaDB needs none.
func (mysql) listFunction(ctx context.Context, db *rawsql.Database) (string, error) {
	rows, err := db.Query(ctx, "SELECT @@version LIKE '%MariaDB%', CURRENT_USER() LIMIT 1")
	if err != nil || rows[0][0].Int() != 0 {
		return "", err
	}
	account := rows[0][1].String()
	at := strings.LastIndexByte(account, '@')
	user, host := account[:at], account[at+1:]
	// A user who may execute it anyway is likely to run the script, and may well have no right to grant.
	grantee := connection.TextValue("'" + user + "'@'" + host + "'")
	allowed, err := db.Query(ctx, `SELECT 1 FROM information_schema.user_privileges WHERE grantee = ? AND privilege_type = 'EXECUTE'
		UNION ALL SELECT 1 FROM information_schema.schema_privileges WHERE grantee = ? AND privilege_type = 'EXECUTE' AND DATABASE() LIKE table_schema`,
		grantee, grantee)
	if err != nil || len(allowed) > 0 {
		return mysqlFunction, err
	}
	return mysqlFunction + "GRANT EXECUTE ON FUNCTION riffle_log_list TO " + quote("`", user) + "@" + quote("`", host) + "$$\n", nil
}

// sources returns what to read the triggers and cascades from: the function if this user may call it, or else the view.
func (mysql) sources(ctx context.Context, db *rawsql.Database) (string, error) {
	rows, err := db.Query(ctx, "SELECT 1 FROM information_schema.routines WHERE routine_schema = DATABASE() AND routine_name = 'riffle_log_list'")
	if len(rows) == 0 {
		return sourcesView, err
	}
	return `JSON_TABLE(riffle_log_list(), '$[*]' COLUMNS (
		table_name varchar(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin PATH '$[0]', trigger_name varchar(64) CHARACTER SET utf8mb4 PATH '$[1]',
		body longtext CHARACTER SET utf8mb4 PATH '$[2]', created varchar(64) PATH '$[3]')) sources`, nil
}

func (d mysql) uninstall(ctx context.Context, db *rawsql.Database) (string, error) {
	installed, err := d.installed(ctx, db)
	if err != nil || !installed {
		return "-- This source shows no change log.\n", err
	}
	from, err := d.sources(ctx, db)
	if err != nil {
		return "", err
	}
	rows, err := db.Query(ctx, "SELECT trigger_name FROM "+from+" WHERE trigger_name IS NOT NULL ORDER BY 1")
	// Triggers that this user cannot see would be left behind, and fail every write once the log's table is gone.
	if err == nil && len(rows) == 0 {
		err = d.checkSeesTriggers(ctx, db, from)
	}
	var script strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&script, "DROP TRIGGER IF EXISTS %s;\n", quote("`", row[0].String()))
	}
	return script.String() + "DROP FUNCTION IF EXISTS riffle_log_list;\nDROP VIEW riffle_log_sources;\nDROP TABLE riffle_log_changes, riffle_log_settings;\n", err
}

func (mysql) checkSeesTriggers(ctx context.Context, db *rawsql.Database, from string) error {
	rows, err := db.Query(ctx, "SELECT @@version LIKE '%MariaDB%' LIMIT 1")
	if err == nil && rows[0][0].Int() == 0 && from == sourcesView {
		return errors.New("this user may not see the log's triggers; run the script of riffle triggers again first, which allows that")
	}
	return err
}

func (mysql) installed(ctx context.Context, db *rawsql.Database) (bool, error) {
	rows, err := db.Query(ctx, `SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE()
		AND table_name IN ('riffle_log_changes', 'riffle_log_settings', 'riffle_log_sources')`)
	return len(rows) == 3, err
}

func (d mysql) triggers(ctx context.Context, db *rawsql.Database) ([]triggered, error) {
	from, err := d.sources(ctx, db)
	if err != nil {
		return nil, err
	}
	sources, err := db.Query(ctx, "SELECT table_name, trigger_name, body, created, @@auto_increment_increment FROM "+from+" ORDER BY 1, 2")
	if err != nil {
		return nil, err
	}
	var found []triggered
	counts := map[string]int{}
	for _, row := range sources {
		name := row[0].String()
		if len(found) == 0 || found[len(found)-1].label != name {
			found = append(found, triggered{nameInSQL: quote("`", name), label: name, columns: []string{}})
		}
		t := &found[len(found)-1]
		if row[1].IsNull() {
			t.unlogged = "one of its foreign keys cascades, which fires no trigger"
			continue
		}
		if row[4].String() != "1" {
			t.unlogged = "auto_increment_increment is not 1, so the log's numbers may not grow in order"
		}
		counts[name]++
		t.complete = counts[name] >= 3
		t.bodies += row[2].String()
		t.definition += row[1].String() + row[3].String()
	}
	found = slices.DeleteFunc(found, func(t triggered) bool { return counts[t.label] == 0 })
	return found, d.addColumns(ctx, db, found)
}

// addColumns adds each table's columns to its definition.
func (mysql) addColumns(ctx context.Context, db *rawsql.Database, found []triggered) error {
	if len(found) == 0 {
		return nil
	}
	var selects []string
	var args []connection.Value
	for i, t := range found {
		// One SELECT for each table, since MariaDB would open every table of the database for an IN.
		selects = append(selects, fmt.Sprintf(`SELECT %d, ordinal_position, column_name, column_type
			FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = ?`, i))
		args = append(args, connection.TextValue(t.label))
	}
	rows, err := db.Query(ctx, strings.Join(selects, " UNION ALL ")+" ORDER BY 1, 2", args...)
	for _, row := range rows {
		t := &found[row[0].Int()]
		t.columns = append(t.columns, row[2].String())
		t.definition += " " + row[2].String() + " " + row[3].String()
	}
	return err
}

func (mysql) entries(ranges []Gap, limit int) (string, []connection.Value) {
	return entriesBetween(ranges, limit)
}

// entriesBetween is the SELECT of entries where parameters are question marks.
func entriesBetween(ranges []Gap, limit int) (string, []connection.Value) {
	tests := slices.Repeat([]string{"seq BETWEEN ? AND ?"}, len(ranges))
	return fmt.Sprintf("SELECT * FROM riffle_log_changes WHERE %s ORDER BY seq LIMIT %d", strings.Join(tests, " OR "), limit), endsOf(ranges)
}

func endsOf(ranges []Gap) []connection.Value {
	var ends []connection.Value
	for _, r := range ranges {
		ends = append(ends, connection.IntValue(r.From), connection.IntValue(r.To))
	}
	return ends
}

func (mysql) checkHead(head) error { return nil }

func (mysql) firstGaps(h head) []Gap {
	gap := Gap{From: max(h.oldest+1, h.newest.seq-firstEntries), To: h.newest.seq - 1, Since: h.now}
	if gap.From > gap.To {
		return nil
	}
	return []Gap{gap}
}

var errOldTransaction = errors.New("a transaction that wrote to it long ago is still open; following starts when that ends")

// checkFirstGaps counts the older entries with and without the uncommitted ones. It leaves out those that are near
// the end of their time, since pruning would change their number.
func (mysql) checkFirstGaps(ctx context.Context, db *rawsql.Database, h head) error {
	const count = "SELECT count(*) FROM riffle_log_changes WHERE seq < ? AND written > ? - 900000 * (SELECT max(keep_seconds) FROM riffle_log_settings) LIMIT 1"
	args := []connection.Value{connection.IntValue(h.newest.seq - firstEntries), connection.IntValue(h.now)}
	all, err := db.QueryUncommitted(ctx, count, args...)
	if err != nil {
		return err
	}
	committed, err := db.Query(ctx, count, args...)
	if err == nil && committed[0][0].Int() < all[0][0].Int() {
		return errOldTransaction
	}
	return err
}

func (mysql) stillOpen(ctx context.Context, db *rawsql.Database, h head, gaps []Gap) ([]Gap, error) {
	age := func(g Gap) time.Duration { return time.Duration(h.now-g.Since) * time.Microsecond }
	if h.server == "replica" {
		return slices.DeleteFunc(slices.Clone(gaps), func(g Gap) bool { return age(g) > replicaWait }), nil
	}
	var open, settled []Gap
	for _, gap := range gaps {
		if age(gap) > settleTime {
			settled = append(settled, gap)
		} else {
			open = append(open, gap)
		}
	}
	for some := range slices.Chunk(settled, maxProbes) {
		probes := slices.Repeat([]string{"EXISTS (SELECT 1 FROM riffle_log_changes WHERE seq BETWEEN ? AND ?)"}, len(some))
		rows, err := db.QueryUncommitted(ctx, "SELECT "+strings.Join(probes, ", ")+" LIMIT 1", endsOf(some)...)
		if err != nil {
			return nil, err
		}
		for i, inUse := range rows[0] {
			if inUse.Int() != 0 {
				open = append(open, Gap{some[i].From, some[i].To, h.now})
			}
		}
	}
	slices.SortFunc(open, func(a, b Gap) int { return cmp.Compare(a.From, b.From) })
	return open, nil
}
