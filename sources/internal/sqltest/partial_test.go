package sqltest

import (
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestAPartialIndexServesTheQueriesThatImplyIt(t *testing.T) {
	t.Parallel()
	yes, no := connection.BoolValue(true), connection.BoolValue(false)
	cases := map[string]struct {
		q query
		// index is empty if none serves the query.
		index, rows string
	}{
		"a relation":         {query{Order: orderBy("id"), Match: columns("parent")}, "children", "2 3"},
		"an equality":        {query{Order: orderBy("id"), Where: where("parent", connection.Eq, integer(1))}, "children", "2 3"},
		"a list":             {query{Order: orderBy("id"), Where: where("parent", connection.In, ints(1, 2)...)}, "children", "2 3 4"},
		"a range":            {query{Order: orderBy("parent, id"), Where: where("parent", connection.Gt, integer(1))}, "children", "4"},
		"not NULL":           {query{Order: orderBy("parent, id"), Where: where("parent", connection.IsNull, no)}, "children", "2 3 4"},
		"NULL":               {query{Order: orderBy("score, id"), Where: where("gone", connection.IsNull, yes)}, "live", "4 2 1"},
		"no test":            {query{Order: orderBy("parent, id")}, "", "2 3 4 1"},
		"the opposite test":  {query{Order: orderBy("score, id"), Where: where("gone", connection.IsNull, no)}, "", "3"},
		"one value of many":  {query{Order: orderBy("id"), Match: columns("kind")}, "", "1 2"},
		"another's not NULL": {query{Order: orderBy("parent, id"), Where: where("gone", connection.IsNull, no)}, "", "3"},
	}
	for _, engine := range []string{"postgres", "sqlite"} { // MySQL has no partial indexes
		db := testdb.New(t, engine)
		db.Exec(t, `CREATE TABLE notes (id integer PRIMARY KEY, parent integer, gone integer, score integer NOT NULL, kind integer);
			CREATE INDEX children ON notes (parent, id) WHERE parent IS NOT NULL;
			CREATE INDEX live ON notes (score, id) WHERE gone IS NULL;
			CREATE INDEX second_kind ON notes (kind, id) WHERE kind = 2;
			INSERT INTO notes VALUES (1, NULL, NULL, 9, 1), (2, 1, NULL, 8, 1), (3, 1, 1, 7, 2), (4, 2, NULL, 6, NULL)`)
		s := open(t, db)
		for name, c := range cases {
			q := &c.q
			q.Table = "notes"
			if plan := explain(t, s, q); served(plan, q) != (c.index != "") || c.index != "" && plan.Index != c.index {
				t.Errorf("%s, %s: got %+v, want the index %q", engine, name, plan, c.index)
			}
			same(t, engine+", "+name, lastColumn(fetch(t, s, read{Query: q, Equal: ints(1)[:len(q.Match)], Limit: 9})), c.rows)
		}
	}
}
