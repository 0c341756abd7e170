package sqltest

import (
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func BenchmarkFetch(b *testing.B) {
	page := &query{Table: "items", Order: orderBy("a DESC, id DESC"), Columns: columns("p", "name")}
	nested, lookUp := *page, &query{Table: "items", Match: columns("id"), Columns: columns("name")}
	nested.Match = columns("p")
	var level, lookUps []read
	for i := range 20 {
		level = append(level, read{Query: &nested, Equal: ints(i), Limit: 6})
		lookUps = append(lookUps, read{Query: lookUp, Equal: ints(i * 7), Limit: 1})
	}
	for _, engine := range testdb.Engines {
		b.Run(engine, func(b *testing.B) {
			db := testdb.New(b, engine)
			db.Exec(b, "CREATE TABLE items (id integer PRIMARY KEY, a integer NOT NULL, p integer NOT NULL, name varchar(20));"+
				"INSERT INTO items SELECT i, i % 100, i % 500, 'a name' FROM "+numbers(20_000))
			createIndexes(b, db, "items (a, id)", "items (p, a, id)")
			db.Exec(b, map[string]string{"postgres": "ANALYZE", "sqlite": "ANALYZE", "mysql": "ANALYZE TABLE items"}[engine])
			s := open(b, db)
			run := func(name string, reads ...read) {
				b.Run(name, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						_, err := s.Fetch(b.Context(), reads)
						must(b, err)
					}
				})
			}
			run("page", read{Query: page, After: bound{Values: ints(50, 10_000)}, Limit: 51})
			run("nested", level...)
			run("look-ups", lookUps...)
		})
	}
}
