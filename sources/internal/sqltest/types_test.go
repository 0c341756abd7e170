package sqltest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// columnType is a type, with distinct values in the engine's ascending order.
type columnType struct {
	sql  string
	kind connection.Kind
	// values are split at " | ". Each is an SQL literal, then "=" and its spelling if that is not the literal's.
	values string
	traits trait
}

type trait int

const (
	local     trait = 1 << iota // Go cannot order it
	unordered                   // nor can the engine
	unindexed                   // no index can hold it
	asked                       // the schema has to ask for the kind
	onlyMariaDB
	onlyMySQL
)

const (
	aBool, anInt, aFloat, aDecimal = connection.Bool, connection.Int, connection.Float, connection.Decimal
	aText, someBytes, aTime, aDate = connection.Text, connection.Bytes, connection.Time, connection.Date
	aUUID, someJSON, aList         = connection.UUID, connection.JSON, connection.List

	int64s   = "-9223372036854775808 | -1 | 0 | 9007199254740992 | 9007199254740993 | 9223372036854775807"
	uuids    = "'00000000-0000-0000-0000-000000000000' | '7fffffff-0000-4000-8000-000000000001' | 'ffffffff-ffff-ffff-ffff-ffffffffffff'"
	rawBytes = "X''= | X'00'=AA== | X'0001'=AAE= | X'27'=Jw== | X'5c'=XA== | X'ff'=/w=="
)

var columnTypes = map[string][]columnType{
	"postgres": {
		{"smallint", anInt, "-32768 | 0 | 32767", 0},
		{"integer", anInt, "-2147483648 | 0 | 2147483647", 0},
		{"bigint", anInt, int64s, 0},
		{"oid", anInt, "0 | 4294967295", 0},
		{"positive", anInt, "1 | 5", 0},
		{"real", aFloat, "'-Infinity' | -3.4028235e+38 | 0 | 1e-45 | 0.1 | 16777216 | 'Infinity' | 'NaN'", 0},
		{"double precision", aFloat, "'-Infinity' | -1.7976931348623157e+308 | 0 | 5e-324 | 0.1 | 0.30000000000000004 | 'Infinity' | 'NaN'", 0},
		{"numeric", aDecimal, "'-Infinity' | -10000.00001 | -0.5 | 0 | 0.000000000000000000001 | 1.10 | 10000 | 123456789012345678901234567890.123 | 'Infinity' | 'NaN'", 0},
		{"numeric(6,2)", aDecimal, "-9999.99 | 0=0.00 | 12.5=12.50", 0},
		{"money", aDecimal, "'-92233720368547758.08' | 0.01 | '92233720368547758.07'", 0},
		{"boolean", aBool, "false | true", 0},
		{"timestamptz", aTime, "'-infinity' | '4714-11-24 00:00+00 BC'=-4713-11-24T00:00:00Z | '0001-02-29 12:00:00.5+00 BC'=0000-02-29T12:00:00.5Z | '1999-12-31T23:59:59.999999Z' | " +
			"'2024-05-01 12:00+02'=2024-05-01T10:00:00Z | '294276-12-31T23:59:59.999999Z' | 'infinity'", 0},
		{"timestamp(0)", aTime, "'-infinity' | '2024-03-31 02:30'=2024-03-31T02:30:00Z | 'infinity'", 0},
		{"date", aDate, "'-infinity' | '4714-11-24 BC'=-4713-11-24 | '0001-01-01' | '2024-02-29' | '5874897-12-31' | 'infinity'", 0},
		{"time", aText, "'00:00:00' | '09:00:00' | '09:00:00.5' | '24:00:00'", 0},
		{"timetz", aText, "'12:00:00+05' | '09:00:00+00'", local},
		{"interval", aText, "'-1 days' | '02:00:00' | '1 mon' | '10 years'", local},
		{"uuid", aUUID, uuids, 0},
		{"level", aText, `'low' | 'it''s "mid", \'=it's "mid", \ | 'high'`, local},
		{"rank", aText, "'low' | 'high'", local},
		{"text", aText, `'' | 'A' | 'NULL' | 'a' | 'a ' | '{"\}' | 'é' | '😀'`, 0},
		{"varchar(5)", aText, "'B' | 'a'", 0},
		{"name", aText, "'B' | 'a'", 0},
		{"char(3)", aText, "'a'=a   | 'abc'", local},
		{`"char"`, aText, "'A' | 'b'", local},
		{`text COLLATE "en-x-icu"`, aText, "'_c' | 'a' | 'A' | 'B' | 'é' | 'z'", local},
		{"text COLLATE caseless", aText, "'a' | 'B' | 'c'", local},
		{"citext", aText, "'a' | 'B' | 'c'", local},
		{"bytea", someBytes, `''= | '\x00'=AA== | '\x0001'=AAE= | '\x5c'=XA== | '\xff'=/w==`, 0},
		{"inet", aText, "'9.0.0.1' | '10.0.0.0/8' | '::1'", local},
		{"bit(3)", aText, "'001' | '110'", local},
		{"int4range", aText, "'empty' | '[2,3)' | '[10,)'", local},
		{"jsonb", someJSON, `'null' | '"a"' | '1.50' | '[1]' | '{"a": {}}'`, local},
		{"json", someJSON, `'{"a":  1}' | '[]'`, unordered},
		{"point", aText, "'(1,2)'", unordered},
		{"xml", aText, "'<a/>'", unordered},
		{"pair", aText, "'(1,)'", unordered},
		{"integer[]", aList, "'{}'=[] | '{{1,2},{3,4}}'=[[1, 2], [3, 4]] | '{1,NULL}'=[1, NULL] | '{2}'=[2]", local},
		{"varchar(9)[]", aList, `'{""}'=[] | '{"NULL","a\"b,"}'=[NULL, a"b,]`, local},
		{"level[]", aList, "'{low,high}'=[low, high] | '{high}'=[high]", local},
		{"positive[]", aList, "'{1}'=[1] | '{2}'=[2]", local},
		{"numeric[]", aList, "'{1.50}'=[1.50] | '{NaN}'=[NaN]", local},
		{"timestamptz[]", aList, "'{2024-05-01T10:00:00Z}'=[2024-05-01T10:00:00Z] | '{infinity}'=[infinity]", local},
		{"inet[]", aList, "'{10.0.0.0/8}'=[10.0.0.0/8]", local},
		{"bigint", aTime, "-1=1969-12-31T23:59:59.999Z | 1714557600000=2024-05-01T10:00:00Z", asked},
		{`text COLLATE "en-x-icu"`, aUUID, uuids, asked},
	},
	"mysql": {
		{"tinyint", anInt, "-128 | 0 | 127", 0},
		{"smallint unsigned", anInt, "0 | 65535", 0},
		{"mediumint", anInt, "-8388608 | 8388607", 0},
		{"int(6) unsigned zerofill", anInt, "0 | 8 | 4294967295", 0},
		{"bigint", anInt, int64s, 0},
		{"bigint unsigned", anInt, "0 | 9223372036854775807 | 9223372036854775808 | 18446744073709551614 | 18446744073709551615", 0},
		{"bit(64)", anInt, "0 | 48 | 256 | 18446744073709551615", 0},
		{"bit(1)", aBool, "0=false | 1=true", 0},
		{"boolean", aBool, "false | true", 0},
		{"tinyint(1)", anInt, "0 | 7", asked},
		{"year", anInt, "0 | 1901 | 2024 | 2155", 0},
		{"float", aFloat, "-3.4e+38 | 0 | 0.1 | 1.0000001 | 1.0000002 | 16777216", 0},
		{"float(7,2)", aFloat, "0.1 | 0.11 | 12345.67", 0},
		{"double", aFloat, "-1.7976931348623157e+308 | 0 | 1e-300 | 0.1 | 0.3 | 0.30000000000000004", 0},
		{"double(10,3)", aFloat, "0.1 | 1234567.891", 0},
		{"decimal(40,20)", aDecimal, "-99999999999999999999.99999999999999999999 | 1.00000000000000000001 | 1.00000000000000000002", 0},
		{"decimal(3,0)", aDecimal, "-999 | 0 | 999", 0},
		{"decimal(2,2)", aDecimal, "-0.99 | 0.50", 0},
		{"datetime", aTime, "'0000-00-00'=-infinity | '0001-01-01'=0001-01-01T00:00:00Z | '2024-05-01 10:00:11'=2024-05-01T10:00:11Z | '9999-12-31 23:59:59'=9999-12-31T23:59:59Z", 0},
		{"datetime(6)", aTime, "'2024-05-01 10:00:00.000001'=2024-05-01T10:00:00.000001Z | '9999-12-31 23:59:59.999999'=9999-12-31T23:59:59.999999Z", 0},
		{"timestamp(3) NULL", aTime, "0=-infinity | FROM_UNIXTIME(1)=1970-01-01T00:00:01Z | FROM_UNIXTIME(1714557600.5)=2024-05-01T10:00:00.5Z | FROM_UNIXTIME(2147483647)=2038-01-19T03:14:07Z", 0},
		{"date", aDate, "'0000-00-00'=-infinity | '1000-01-01' | '2024-02-29' | '9999-12-31'", 0},
		{"time(1)", aText, "'-838:59:59.0' | '-01:00:00.5' | '09:00:00.0' | '100:00:00.0'", local},
		{`enum('low', 'it''s, \\', '2', 'high')`, aText, `'wrong'= | 'low' | 'it''s, \\'=it's, \ | '2' | 'high'`, local},
		{"set('b', 'a')", aText, "'' | 'a' | 'b' | 'b,a'", local},
		{"varchar(9)", aText, "'' | 'a' | 'B' | 'é' | 'z'", local},
		{"char(3) CHARACTER SET latin1", aText, "'a' | 'B' | 'é'", local},
		{"varchar(9) COLLATE utf8mb4_bin", aText, "'B' | 'a\t' | 'a' | 'a😀' | 'é'", local},
		{"varchar(9) COLLATE utf8mb4_nopad_bin", aText, "'B' | 'a' | 'a\t' | 'a ' | 'a😀'", onlyMariaDB},
		{"varchar(9) COLLATE utf8mb4_0900_bin", aText, "'B' | 'a' | 'a\t' | 'a ' | 'a😀'", onlyMySQL},
		{"varchar(700)", aText, "'" + strings.Repeat("a", 699) + "b' | '" + strings.Repeat("a", 699) + "c'", local},
		{"text", aText, "'a' | 'B'", local | unindexed},
		{"varbinary(9)", someBytes, rawBytes, 0},
		{"blob", someBytes, rawBytes, unindexed},
		{"binary(16)", aUUID, "X'0000000000004000800000000000005c'=00000000-0000-4000-8000-00000000005c | X'ffffffffffffffffffffffffffffffff'=ffffffff-ffff-ffff-ffff-ffffffffffff", asked},
		{"char(36)", aUUID, uuids, asked},
		{"uuid", aUUID, uuids, local | onlyMariaDB},
		{"inet6", aText, "'::9' | '::10' | '1::'", local | onlyMariaDB},
		{"json", someJSON, `'[1, "é"]' | '{"a": null}'`, unordered | onlyMySQL},
		{"json", someJSON, `'[1, "é"]' | '{"a": null}'`, local | unindexed | onlyMariaDB},
		{"point", aText, "POINT(1, 2)=POINT(1 2)", unordered},
	},
	"sqlite": {
		{"INTEGER", anInt, int64s, 0},
		{"UNSIGNED BIG INT", anInt, "1 | 1.5 | 9223372036854775807 | 1e+30=1000000000000000019884624838656", 0},
		{"", anInt, "-1 | 2 | 10", 0},
		{"REAL", aFloat, "-9e999=-Infinity | 0 | 5e-324 | 0.1 | 0.30000000000000004 | 9e999=Infinity", 0},
		{"DECIMAL(10,2)", aDecimal, "-0.5 | 0.1 | 12.50=12.5 | 100", 0},
		{"BOOLEAN", aBool, "false | true", 0},
		{"DATETIME", aTime, "'0000-01-01 00:00:00'=0000-01-01T00:00:00Z | '2024-05-01 10:00:00'=2024-05-01T10:00:00Z | '9999-12-31 23:59:59'=9999-12-31T23:59:59Z", 0},
		{"TIMESTAMP", aTime, "'2024-05-01T10:00:00.000Z'=2024-05-01T10:00:00Z | '2024-05-01T10:00:00.001Z'", 0},
		{"TEXT", aTime, "'2024-05-01T00:30:00+02:00'=2024-04-30T22:30:00Z | '2024-05-01T12:00:00+02:00'=2024-05-01T10:00:00Z", asked},
		{"DATETIME", aTime, "'2024-05-01 10:00:00 +0000 UTC'=2024-05-01T10:00:00Z", 0},
		{"DATETIME", aTime, "-1=1969-12-31T23:59:59Z | 1714557600=2024-05-01T10:00:00Z", 0},
		{"INTEGER", aTime, "0=1970-01-01T00:00:00Z | 1714557600000001=2024-05-01T10:00:00.000001Z", asked},
		{"INTEGER", aTime, "1714557600000000001=2024-05-01T10:00:00.000000001Z", asked},
		{"DATE", aDate, "'1960-02-29' | '2024-05-01'", 0},
		{"UUID", aUUID, uuids, 0},
		{"CHAR(32)", aUUID, "'7FFFFFFF000040008000000000000001'=7fffffff-0000-4000-8000-000000000001", asked},
		{"BLOB", aUUID, "X'0000000000004000800000000000005c'=00000000-0000-4000-8000-00000000005c", asked},
		{"NVARCHAR(9)", aText, "'' | '10' | '9' | 'B' | 'a' | 'a'||char(0)||'b'=a\x00b | '😀'", 0},
		{"TEXT COLLATE NOCASE", aText, "'_' | 'a' | 'B' | 'Zoo'", local},
		{"TEXT COLLATE RTRIM", aText, "'B' | 'a ' | 'b'", local},
		{"BLOB", someBytes, rawBytes, 0},
		{"JSON", someJSON, `'[1]' | '{"a": 1}'`, 0},
	},
}

const postgresTypes = `CREATE EXTENSION citext;
CREATE TYPE level AS ENUM ('low', 'it''s "mid", \', 'high');
CREATE TYPE pair AS (a int, b int);
CREATE DOMAIN rank AS level;
CREATE DOMAIN whole AS integer;
CREATE DOMAIN positive AS whole CHECK (VALUE > 0);
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`

// prepareTypes readies a database for columnTypes, and returns the trait of those that its server lacks.
func prepareTypes(t *testing.T, db *testdb.DB) trait {
	db.SQL.SetMaxOpenConns(1)
	switch db.Engine {
	case "postgres":
		db.Exec(t, postgresTypes+"; ALTER DATABASE "+db.Name+" SET timezone = 'Europe/Berlin'; ALTER DATABASE "+db.Name+" SET datestyle = 'SQL, DMY'")
	case "mysql":
		db.Exec(t, "SET sql_mode = ''")
		if isMariaDB(t, db) {
			return onlyMySQL
		}
	}
	return onlyMariaDB
}

func TestEveryTypeIsAnOutputAFilterAndASortKey(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		sources, foreign := []source{open(t, db)}, prepareTypes(t, db)
		if db.Engine == "mysql" {
			sources = append(sources, applicationMySQL(t, db))
		}
		for i, c := range columnTypes[db.Engine] {
			if c.traits&foreign == 0 {
				t.Run(c.sql, func(t *testing.T) { c.check(t, db, fmt.Sprint("t", i), sources) })
			}
		}
	})
}

// load stores the value of rank r in the rows 2r and 2r+1, and then two NULLs.
func (c columnType) load(t *testing.T, db *testdb.DB, table string) (spellings []string) {
	db.Exec(t, fmt.Sprintf("CREATE TABLE %s (id integer PRIMARY KEY, v %s)", table, c.sql))
	for r, entry := range strings.Split(c.values+" | NULL", " | ") {
		literal, spelling, ok := strings.Cut(entry, "=")
		if !ok {
			spelling = strings.Trim(literal, "'")
		}
		spellings = append(spellings, spelling, spelling)
		db.Exec(t, fmt.Sprintf("INSERT INTO %s VALUES (%d, %s), (%d, %[3]s)", table, 2*r, literal, 2*r+1))
	}
	return spellings
}

func (c columnType) check(t *testing.T, db *testdb.DB, table string, sources []source) {
	spellings, v := c.load(t, db, table), connection.Column{Name: "v"}
	if c.traits&asked != 0 {
		v.Kind = c.kind
	}
	if c.traits&(unordered|unindexed) == 0 {
		db.Exec(t, fmt.Sprintf("CREATE INDEX %s_v ON %[1]s (v, id)", table))
	}
	for _, s := range sources {
		info, err := s.Column(t.Context(), table, v)
		must(t, err)
		same(t, "kind", info.Kind, c.kind)
		same(t, "unordered", info.Unordered, c.traits&unordered != 0)
		var stored []value
		var got []string
		for _, row := range fetch(t, s, read{Query: &query{Table: table, Order: orderBy("id"), Columns: []connection.Column{v}}, Limit: 100}) {
			stored, got = append(stored, row[1]), append(got, row[1].String())
		}
		if same(t, "values", got, spellings); info.Unordered || t.Failed() {
			continue
		}
		same(t, "has a collation", info.Collation != "", c.traits&local != 0)
		if info.Collation == "" && !slices.IsSortedFunc(stored, connection.Compare) {
			t.Error("Go orders the values in another way")
		}
		checkWalks(t, s, table, v, stored)
		checkFilters(t, s, table, v, stored[:len(stored)-2])
	}
}

func idRange(from, to int) string {
	var ids [][]value
	for id := from; id < to; id++ {
		ids = append(ids, ints(id))
	}
	return lastColumn(ids)
}

func checkWalks(t *testing.T, s source, table string, v connection.Column, stored []value) {
	q := &query{Table: table, Order: orderBy("v, id")}
	q.Order[0].Column = v
	for _, q := range []*query{q, q.Reversed()} {
		var walked [][]value
		for r := (read{Query: q, Limit: 3}); len(walked) <= len(stored); r.After.Values = walked[len(walked)-1] {
			page := fetch(t, s, r)
			if walked = append(walked, page...); len(page) < r.Limit {
				break
			}
		}
		if q.Order[0].Descending {
			slices.Reverse(walked)
		}
		same(t, "walk", lastColumn(walked), idRange(0, len(stored)))
	}
	last := len(stored) - 3
	between := read{Query: q, After: bound{Values: values(stored[0], integer(0))}, Before: bound{Values: values(stored[last], integer(last))}, Limit: 100}
	same(t, "between", lastColumn(fetch(t, s, between)), idRange(1, last))
}

func checkFilters(t *testing.T, s source, table string, v connection.Column, stored []value) {
	filter := func(op connection.Op, operands ...value) string {
		q := &query{Table: table, Order: orderBy("id"), Where: []connection.Condition{{Column: v, Op: op, Values: operands}}}
		return lastColumn(fetch(t, s, read{Query: q, Limit: 100}))
	}
	var level []read
	matched := &query{Table: table, Order: orderBy("id"), Match: []connection.Column{v}}
	for id := 0; id < len(stored); id += 2 {
		x := stored[id]
		same(t, "EQ "+x.String(), filter(connection.Eq, x), idRange(id, id+2))
		same(t, "GT "+x.String(), filter(connection.Gt, x), idRange(id+2, len(stored)))
		same(t, "LT "+x.String(), filter(connection.Lt, x), idRange(0, id))
		same(t, "GTE "+x.String(), filter(connection.Gte, x), idRange(id, len(stored)))
		level = append(level, read{Query: matched, Equal: values(x), Limit: 9})
		if runes := []rune(x.String()); x.Kind() == connection.Text && len(runes) > 0 {
			prefix := connection.Condition{Op: connection.Prefix, Values: values(text(string(runes[0])))}
			var want [][]value
			for id, y := range stored {
				if prefix.Holds(y) {
					want = append(want, ints(id))
				}
			}
			same(t, "PREFIX "+x.String(), filter(connection.Prefix, prefix.Values...), lastColumn(want))
		}
		if x.Kind() == connection.List && len(x.Items()) == 1 && !strings.Contains(filter(connection.Contains, x.Items()...), idRange(id, id+2)) {
			t.Errorf("CONTAINS misses %s", x)
		}
	}
	same(t, "IN", filter(connection.In, stored...), idRange(0, len(stored)))
	for i, rows := range fetchAll(t, s, level...) {
		same(t, "match", lastColumn(rows), idRange(2*i, 2*i+2))
	}
	checkMisfits(t, v, stored, filter)
}

// misfits lie between and beyond the values that columns can hold.
var misfits = map[connection.Kind]string{
	aDecimal: "-1" + strings.Repeat("0", 400) + " -0.005 0.1000000001 5 99.5 1.000000000000000000015 9223372036854775807.5 18446744073709551616 1" + strings.Repeat("0", 400),
	aFloat:   "-Infinity 1e-320 0.5 1e39 Infinity NaN",
	aTime:    "-infinity -9999-01-01T00:00:00Z 1960-01-01T00:00:00Z 2024-05-01T10:00:10.9999999Z 2024-05-01T10:00:00.0000000010Z 2100-01-01T00:00:00Z 9999999-01-01T00:00:00Z infinity",
}

func checkMisfits(t *testing.T, v connection.Column, stored []value, filter func(connection.Op, ...value) string) {
	for kind, spellings := range misfits {
		if !kind.ComparesWith(stored[0].Kind()) {
			continue
		}
		for spelling := range strings.FieldsSeq(spellings) {
			x, err := connection.Parse(kind, spelling)
			must(t, err)
			for _, op := range []connection.Op{connection.Eq, connection.Gte, connection.Lt} {
				var want [][]value
				for id, y := range stored {
					if (connection.Condition{Column: v, Op: op, Values: values(x)}).Holds(y) {
						want = append(want, ints(id))
					}
				}
				same(t, fmt.Sprintf("%s %.40s", op, spelling), filter(op, x), lastColumn(want))
			}
		}
	}
}
