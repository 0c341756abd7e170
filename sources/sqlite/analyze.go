package sqlite

import (
	"cmp"
	"context"
	sqldriver "database/sql/driver"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	driver "modernc.org/sqlite"

	"github.com/riffle-graphql/riffle/internal/query/explain"
	"github.com/riffle-graphql/riffle/sources/internal/sqlclause"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// This build of SQLite does not count the rows that a statement examines. So the statement is run again with
// a first condition on each table, riffle_examine(counter, key), which counts its calls and is always true.
// Its second argument makes SQLite call it in that table's loop. Every index holds the key, so the plan is the same.
const examineFunction = "riffle_examine"

var (
	tallies   sync.Map // from an int64 to the *atomic.Int64 of an analysis that is running
	lastTally atomic.Int64
)

func init() {
	// This fails only if the name is taken, and then an analysis fails with SQLite's own message, or counts nothing.
	_ = driver.RegisterScalarFunction(examineFunction, 2, func(_ *driver.FunctionContext, args []sqldriver.Value) (sqldriver.Value, error) {
		id, _ := args[0].(int64)
		if counter, ok := tallies.Load(id); ok {
			counter.(*atomic.Int64).Add(1)
		}
		return int64(1), nil
	})
}

// Analyze implements [sqlsource.Analyzer].
func (e engine) Analyze(ctx context.Context, st sqlsource.Statement) (analysis explain.Analysis, err error) {
	start := time.Now()
	if err := e.Run(ctx, []sqlsource.Statement{st}); err != nil {
		return analysis, err
	}
	analysis.Took = time.Since(start)
	if analysis.Indexes, err = e.indexesOf(ctx, st); err != nil {
		return analysis, err
	}
	analysis.Examined, err = e.countExamined(ctx, st)
	return analysis, err
}

var byRowID = regexp.MustCompile(`^SEARCH .* USING (?:INTEGER )?PRIMARY KEY`)

func (e engine) indexesOf(ctx context.Context, st sqlsource.Statement) ([]string, error) {
	// A plan is made from the connection's copy of the schema, which only a real read refreshes.
	steps, err := sqlsource.Rephrased(ctx, e, st, firstRead+"; EXPLAIN QUERY PLAN "+st.SQL)
	indexes := []string{}
	for _, step := range steps {
		detail := step[len(step)-1].String()
		if m := usedIndex.FindStringSubmatch(detail); m != nil {
			indexes = append(indexes, m[1])
		} else if byRowID.MatchString(detail) {
			indexes = append(indexes, "primary key")
		}
	}
	return indexes, err
}

// countExamined returns nil for a statement that reads a view or a virtual table, whose own loops it cannot reach.
func (e engine) countExamined(ctx context.Context, st sqlsource.Statement) (*int, error) {
	id, counter := lastTally.Add(1), new(atomic.Int64)
	tallies.Store(id, counter)
	defer tallies.Delete(id)

	var failure error
	countable := true
	keys := map[string]string{}
	st.SQL = sqlclause.Prepend(sqlclause.SQLite, st.SQL, func(from sqlclause.From) string {
		name := strings.Join(from.Name, ".")
		if _, known := keys[name]; !known {
			key, isOpaque, err := e.keyOf(ctx, from.Name)
			keys[name] = key
			countable = countable && !isOpaque
			failure = cmp.Or(failure, err)
		}
		if keys[name] == "" {
			return ""
		}
		return fmt.Sprintf("%s(%d, %s.%s)", examineFunction, id, from.Reference, keys[name])
	})
	if failure != nil || !countable {
		return nil, failure
	}
	if err := e.Run(ctx, []sqlsource.Statement{st}); err != nil {
		return nil, err
	}
	return new(int(counter.Load())), nil
}

const kindSQL = `SELECT type, wr, (SELECT c.name FROM pragma_table_info(t.name, t.schema) c WHERE c.pk = 1)
FROM pragma_table_list t WHERE t.name = ?1 COLLATE NOCASE AND (?2 = '' OR t.schema = ?2 COLLATE NOCASE) LIMIT 1`

// keyOf returns a column that every index of a table holds. It is empty if the name is that of no table, as with
// a WITH clause or a function.
func (e engine) keyOf(ctx context.Context, name []string) (key string, isOpaque bool, err error) {
	schema := strings.Join(name[:len(name)-1], ".")
	rows, err := sqlsource.All(ctx, e, kindSQL, name[len(name)-1], schema)
	switch {
	case err != nil || len(rows) == 0:
		return "", false, err
	case rows[0][0].String() != "table":
		return "", true, nil
	case rows[0][1].Int() == 1: // WITHOUT ROWID
		return dialect.Quote(rows[0][2].String()), false, nil
	}
	return "_rowid_", false, nil
}
