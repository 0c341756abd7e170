package sqltest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// sortType is a type for the sort column, with values that it holds exactly.
type sortType struct {
	// sql is the type on each engine. "enum" stands for the values as labels, in a random order.
	sql    map[string]string
	values []string
}

func everywhere(sql string) map[string]string {
	return map[string]string{"postgres": sql, "mysql": sql, "sqlite": sql}
}

var (
	wholes   = strings.Fields("1 2 3 10 11 20 25 100")
	halves   = slices.Concat(wholes, strings.Fields("1.5 2.5 10.5 20.5"))
	quarters = slices.Concat(halves, strings.Fields("1.25 2.75 10.25 20.75"))
	fewWords = strings.Fields("a B c D e F")
	allWords = slices.Concat(fewWords, strings.Fields("ab Bc g H"))
	days     = []string{"2024-01-01 00:00:00", "2024-01-02 00:00:00", "2024-01-03 00:00:00", "2024-01-04 00:00:00"}
	seconds  = slices.Concat(days, []string{"2024-01-01 10:00:00", "2024-01-02 10:00:00", "2024-01-02 10:00:01"})
	instants = slices.Concat(seconds, []string{"2024-01-01 10:00:00.25", "2024-01-02 10:00:00.5", "2024-01-02 10:00:00.75"})
)

// sortTypes holds families of types. A column can change from one to another of its family.
var sortTypes = map[string][]sortType{
	"numbers": {
		{everywhere("integer"), wholes},
		{everywhere("decimal(9,1)"), halves},
		{everywhere("decimal(9,2)"), quarters},
		{everywhere("double precision"), quarters},
		{everywhere("varchar(20)"), wholes},
	},
	"words": {
		{map[string]string{"postgres": `text COLLATE "C"`, "mysql": "varchar(20) COLLATE utf8mb4_bin", "sqlite": "text"}, allWords},
		{map[string]string{"postgres": `text COLLATE "und-x-icu"`, "mysql": "varchar(20)", "sqlite": "text COLLATE NOCASE"}, allWords},
		{map[string]string{"postgres": "enum", "mysql": "enum"}, fewWords},
		{map[string]string{"postgres": "enum", "mysql": "enum"}, allWords},
	},
	"times": {
		{map[string]string{"postgres": "date", "mysql": "date"}, days},
		{map[string]string{"postgres": "timestamp(0)", "mysql": "datetime(0)"}, seconds},
		{map[string]string{"postgres": "timestamp(3)", "mysql": "datetime(3)"}, instants},
	},
}

// shifting is the table items(id, k), which keeps changing, and the view shown over it.
type shifting struct {
	t      *testing.T
	db     *testdb.DB
	random *rand.Rand
	family []sortType

	typ              string   // of k
	values           []string // that k can hold
	enum             string   // the name of its type, if that is an enum of PostgreSQL
	nullable, unique bool
	rows             map[int]string // k by id; empty for NULL
	serial           int
	// kept is the row of the cursor, which no change removes.
	kept int
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (s *shifting) next() int {
	s.serial++
	return s.serial
}

func (s *shifting) exec(format string, args ...any) {
	s.t.Helper()
	script := fmt.Sprintf(format, args...)
	s.t.Log(script)
	s.db.Exec(s.t, script)
}

func literal(v string) string {
	if v == "" {
		return "NULL"
	}
	return "'" + v + "'"
}

func (s *shifting) ids() []int { return slices.Sorted(maps.Keys(s.rows)) }

// remove deletes the rows that a change would not admit. It does nothing, and says so, if the cursor's row is one.
func (s *shifting) remove(unfit func(id int, k string) bool) bool {
	if k, ok := s.rows[s.kept]; ok && unfit(s.kept, k) {
		return false
	}
	gone := []string{"0"}
	for _, id := range s.ids() {
		if unfit(id, s.rows[id]) {
			gone = append(gone, fmt.Sprint(id))
			delete(s.rows, id)
		}
	}
	s.exec("DELETE FROM items WHERE id IN (%s)", strings.Join(gone, ", "))
	return true
}

// fill adds rows that use what the table allows, which an outdated description would not.
func (s *shifting) fill() {
	var added []int
	for range 6 {
		k := pick(s.random, s.values)
		if s.nullable && s.random.IntN(4) == 0 {
			k = ""
		}
		if !s.unique || !slices.Contains(slices.Collect(maps.Values(s.rows)), k) {
			id := s.next()
			s.rows[id] = k
			added = append(added, id)
		}
	}
	s.insert("items", added)
	s.remove(func(id int, _ string) bool { return id != s.kept && len(s.rows) > 14 })
}

func (s *shifting) insert(table string, ids []int) {
	var tuples []string
	for _, id := range ids {
		tuples = append(tuples, fmt.Sprintf("(%d, %s)", id, literal(s.rows[id])))
	}
	if len(tuples) > 0 {
		s.exec("INSERT INTO %s VALUES %s", table, strings.Join(tuples, ", "))
	}
}

func (s *shifting) column() string {
	if s.nullable {
		return "k " + s.typ
	}
	return "k " + s.typ + " NOT NULL"
}

// index keeps its name, so that no statement fails for want of it.
func (s *shifting) index() {
	if s.unique {
		s.exec("CREATE UNIQUE INDEX by_k ON items (k)")
	} else {
		s.exec("CREATE INDEX by_k ON items (k)")
	}
}

// swap builds the table anew, and renames it into place. That is the only way to most changes in SQLite.
func (s *shifting) swap() {
	s.exec("CREATE TABLE fresh (id integer PRIMARY KEY, %s)", s.column())
	s.insert("fresh", s.ids())
	s.exec("DROP VIEW IF EXISTS shown; ALTER TABLE items RENAME TO worn; ALTER TABLE fresh RENAME TO items; DROP TABLE worn")
	s.index()
	s.exec("CREATE VIEW shown AS SELECT id, k FROM items")
}

func (s *shifting) inPlace() bool { return s.db.Engine != "sqlite" && s.random.IntN(4) > 0 }

func (s *shifting) setType(to sortType) {
	s.typ, s.values, s.enum = to.sql[s.db.Engine], to.values, ""
	if s.typ != "enum" {
		return
	}
	labels := slices.Clone(s.values)
	s.random.Shuffle(len(labels), func(i, j int) { labels[i], labels[j] = labels[j], labels[i] })
	s.typ = "enum('" + strings.Join(labels, "', '") + "')"
	if s.db.Engine == "postgres" {
		s.enum = fmt.Sprint("labels", s.next())
		s.exec("CREATE TYPE %s AS %s", s.enum, s.typ)
		s.typ = s.enum
	}
}

func (s *shifting) changeType() {
	to := pick(s.random, s.family)
	if !s.remove(func(_ int, k string) bool { return k != "" && !slices.Contains(to.values, k) }) {
		return
	}
	s.setType(to)
	// Whole numbers go by way of integer, or 5.00 would become other text than 5 does.
	via := "text"
	if slices.Equal(to.values, wholes) {
		via = "numeric::integer"
	}
	switch {
	case !s.inPlace():
		s.swap()
	case s.db.Engine == "postgres":
		cast, _, _ := strings.Cut(s.typ, " COLLATE")
		s.exec("DROP VIEW shown; ALTER TABLE items ALTER k TYPE %s USING k::%s::%s; CREATE VIEW shown AS SELECT id, k FROM items", s.typ, via, cast)
	case via != "text":
		s.exec("ALTER TABLE items MODIFY k integer; ALTER TABLE items MODIFY %s", s.column())
	default:
		s.exec("ALTER TABLE items MODIFY %s", s.column())
	}
}

// addLabel changes a type of PostgreSQL, and no table.
func (s *shifting) addLabel() {
	i := slices.IndexFunc(allWords, func(word string) bool { return !slices.Contains(s.values, word) })
	if s.enum == "" || i < 0 {
		s.changeType()
		return
	}
	s.exec("ALTER TYPE %s ADD VALUE '%s' BEFORE '%s'", s.enum, allWords[i], pick(s.random, s.values))
	s.values = slices.Concat(s.values, allWords[i:i+1])
}

func (s *shifting) toggleNull() {
	if !s.remove(func(_ int, k string) bool { return k == "" }) {
		return
	}
	s.nullable = !s.nullable
	switch {
	case !s.inPlace():
		s.swap()
	case s.db.Engine == "mysql":
		s.exec("ALTER TABLE items MODIFY %s", s.column())
	case s.nullable:
		s.exec("ALTER TABLE items ALTER k DROP NOT NULL")
	default:
		s.exec("ALTER TABLE items ALTER k SET NOT NULL")
	}
}

func (s *shifting) toggleUnique() {
	s.unique = !s.unique
	s.remove(func(id int, k string) bool {
		return id != s.kept && slices.ContainsFunc(s.ids(), func(other int) bool { return other != id && s.rows[other] == k })
	})
	if s.db.Engine == "mysql" {
		s.exec("DROP INDEX by_k ON items")
	} else {
		s.exec("DROP INDEX by_k")
	}
	s.index()
}

// replaceView leaves the table as it is, and gives the view other rows.
func (s *shifting) replaceView() {
	s.exec("DROP VIEW shown; CREATE VIEW shown AS SELECT id, k FROM items WHERE id <> %d", pick(s.random, append(slices.DeleteFunc(s.ids(), func(id int) bool { return id == s.kept }), 0)))
}

// hideColumn renames or drops k, expects a page to fail, and puts k back.
func (s *shifting) hideColumn(source connection.Source, r read) {
	if s.inPlace() {
		s.exec("DROP VIEW shown; ALTER TABLE items DROP COLUMN k")
	} else {
		s.exec("DROP VIEW shown; ALTER TABLE items RENAME COLUMN k TO other")
	}
	if rows, err := source.Fetch(s.t.Context(), []read{r}); err == nil {
		s.t.Fatalf("a page without its sort column gave %v", rows)
	}
	s.swap()
}

// want asks the database itself for some ids.
func (s *shifting) want(format string, args ...any) []string {
	s.t.Helper()
	rows, err := s.db.SQL.Query(fmt.Sprintf(format, args...))
	must(s.t, err)
	defer rows.Close()
	var ids []string
	for rows.Next() {
		var id string
		must(s.t, rows.Scan(&id))
		ids = append(ids, id)
	}
	must(s.t, rows.Err())
	return ids
}

// walk reads pages of one list until it ends, and changes the table before each.
func (s *shifting) walk(source connection.Source) (pages int) {
	const size = 3
	// The id runs against k, so that an index on k alone does not hold ties in the order that is wanted.
	order := pick(s.random, [][2]string{{"k, id DESC", "k IS NULL, k, id DESC"}, {"k DESC, id", "k IS NULL DESC, k DESC, id"}})
	r := read{Query: &query{Table: pick(s.random, []string{"items", "items", "shown"}), Order: orderBy(order[0])}, Limit: size}
	s.kept = 0
	for {
		hide := func() { s.hideColumn(source, r) }
		pick(s.random, []func(){s.changeType, s.changeType, s.addLabel, s.toggleNull, s.toggleNull, s.toggleUnique, s.toggleUnique, s.replaceView, s.swap, hide})()
		s.fill()
		pages++

		// Whichever read comes first has to notice the change.
		if s.random.IntN(3) == 0 {
			s.checkFilter(source, r.Query.Table)
		}
		want := s.want("SELECT id FROM %s ORDER BY %s", r.Query.Table, order[1])
		want = want[slices.Index(want, fmt.Sprint(s.kept))+1:]
		if len(r.After.Values) > 0 && strings.HasPrefix(s.typ, "varchar") && isFraction(r.After.Values[0]) {
			wantMismatch(s.t, source, r) // its text may be '3' or '3.00'
			return pages
		}
		all := r
		all.Limit = 99
		got := fetchAll(s.t, source, r, all)
		same(s.t, fmt.Sprintf("the page of %s by %s after %v", r.Query.Table, order[0], r.After.Values), lastColumn(got[0]), strings.Join(want[:min(size, len(want))], " "))
		same(s.t, "the rest of the list", lastColumn(got[1]), strings.Join(want, " "))
		if len(want) <= size || s.t.Failed() {
			return pages
		}
		r.After.Values = got[0][size-1]
		s.kept = int(r.After.Values[1].Int())
	}
}

func isFraction(v value) bool { return v.Kind() == connection.Decimal || v.Kind() == connection.Float }

func (s *shifting) checkFilter(source connection.Source, table string) {
	k := pick(s.random, s.values)
	v := text(k)
	if instant, err := connection.Parse(connection.Time, strings.Replace(k, " ", "T", 1)+"Z"); err == nil {
		v = instant
	}
	got := fetch(s.t, source, read{Query: &query{Table: table, Order: orderBy("id"), Where: where("k", connection.Eq, v)}, Limit: 99})
	same(s.t, table+" where k is "+k, lastColumn(got), strings.Join(s.want("SELECT id FROM %s WHERE k = %s ORDER BY id", table, literal(k)), " "))
}

// readerOf returns the database as a new user, who has only what is granted.
func readerOf(t *testing.T, db *testdb.DB, grants ...string) *testdb.DB {
	t.Helper()
	user := db.Name + "_reader"
	account := user
	if db.Engine == "mysql" {
		account += "@'127.0.0.1'"
		db.Exec(t, "CREATE USER "+account+" IDENTIFIED BY 'secret'")
	} else {
		db.Exec(t, "CREATE ROLE "+account+" LOGIN PASSWORD 'secret'")
	}
	for _, grant := range grants {
		db.Exec(t, grant+" TO "+account)
	}
	return withUser(t, db, user, "secret")
}

func TestAWalkFollowsChangesBetweenItsPages(t *testing.T) {
	t.Parallel()
	setups := []struct {
		name, engine string
		reach        func(*testing.T, *testdb.DB) *testdb.DB
	}{
		{"postgres", "postgres", func(t *testing.T, db *testdb.DB) *testdb.DB {
			return readerOf(t, db, "GRANT SELECT ON items, shown", "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES")
		}},
		{"pgbouncer", "postgres", func(t *testing.T, db *testdb.DB) *testdb.DB { return db.PgBouncer(t) }},
		{"mysql", "mysql", func(t *testing.T, db *testdb.DB) *testdb.DB {
			return readerOf(t, db, "GRANT SELECT ON "+db.Name+".*")
		}},
		{"sqlite", "sqlite", func(_ *testing.T, db *testdb.DB) *testdb.DB { return db }},
	}
	for i, setup := range setups {
		for j, name := range slices.Sorted(maps.Keys(sortTypes)) {
			family := slices.DeleteFunc(slices.Clone(sortTypes[name]), func(st sortType) bool { return st.sql[setup.engine] == "" })
			if len(family) == 0 { // SQLite has no types for times
				continue
			}
			t.Run(setup.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				db := testdb.New(t, setup.engine)
				s := &shifting{t: t, db: db, random: testkit.Rand(t, uint64(10*i+j)), family: family, rows: map[int]string{}, unique: true}
				s.setType(family[0])
				s.exec("CREATE TABLE items (id integer)")
				s.swap()
				source := open(t, setup.reach(t, db))
				for pages := 0; pages < 40 && !t.Failed(); {
					pages += s.walk(source)
				}
			})
		}
	}
}
