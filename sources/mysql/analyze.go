package mysql

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/internal/query/explain"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// With pushdown, the storage engine passes over index entries without the server counting them.
const countEveryEntry = "optimizer_switch='index_condition_pushdown=off'"

// Analyze implements [sqlsource.Analyzer]. Vitess can tell only the time.
func (e engine) Analyze(ctx context.Context, st sqlsource.Statement) (explain.Analysis, error) {
	f, err := e.flavor(ctx)
	if err != nil {
		return explain.Analysis{}, err
	}
	start := time.Now()
	if err := e.Run(ctx, []sqlsource.Statement{st}); err != nil {
		return explain.Analysis{}, err
	}
	timed := explain.Analysis{Took: time.Since(start)}
	if f == vitess {
		return timed, nil
	}

	sql, read := e.withSettings(ctx, f, st.SQL, countEveryEntry), readTree
	if f == mariaDB { // whose settings go in front
		sql, read = strings.TrimSuffix(sql, st.SQL)+"ANALYZE FORMAT=JSON "+st.SQL, readJSONPlan
	} else {
		sql = "EXPLAIN ANALYZE FORMAT=TREE " + sql
	}
	rows, err := sqlsource.Rephrased(ctx, e, st, sql)
	if number(err) == cannotExplainView {
		return timed, nil
	}
	if err != nil {
		return explain.Analysis{}, err
	}
	analysis := explain.Analysis{Examined: new(int), Indexes: []string{}, Took: timed.Took}
	return analysis, read(rows[0][0].String(), &analysis)
}

var (
	treeStep  = regexp.MustCompile(`^( *)-> (.*)`)
	treeCount = regexp.MustCompile(`\(actual time=\S+ rows=(\S+) loops=(\S+)\)$`)
	treeIndex = regexp.MustCompile(`(?i)^[\w -]*index[\w -]* on .+? using (\S+)`)
)

// readTree reads MySQL's plan, in which each step is indented below the one that it feeds:
//
//	-> Filter: (v = 7)  (actual time=0.1..4 rows=1 loops=1)
//	    -> Index scan on items using PRIMARY  (actual time=0.1..3 rows=20000 loops=1)
//
// The steps that nothing feeds are those that read tables.
func readTree(plan string, analysis *explain.Analysis) error {
	var steps [][]string
	for line := range strings.Lines(plan) {
		if step := treeStep.FindStringSubmatch(line); step != nil {
			steps = append(steps, step)
		}
	}
	for i, step := range steps {
		indent, text := step[1], step[2]
		count := treeCount.FindStringSubmatch(text)
		if count == nil || i+1 < len(steps) && len(steps[i+1][1]) > len(indent) {
			continue
		}
		rows, err := strconv.ParseFloat(count[1], 64)
		if err != nil {
			return err
		}
		loops, err := strconv.ParseFloat(count[2], 64)
		if err != nil {
			return err
		}
		*analysis.Examined += int(math.Round(rows * loops))
		if index := treeIndex.FindStringSubmatch(text); index != nil {
			analysis.Indexes = append(analysis.Indexes, index[1])
		}
	}
	return nil
}

// conditions matches the parts of MariaDB's plan that quote SQL, which it does not always escape as JSON needs.
var conditions = regexp.MustCompile(`(?m)^( *"\w+_(?:condition|key)": )".*"(,?)$`)

// readJSONPlan reads MariaDB's plan, which has an object for each table, at any depth.
func readJSONPlan(plan string, analysis *explain.Analysis) error {
	var root any
	if err := json.Unmarshal([]byte(conditions.ReplaceAllString(plan, `$1""$2`)), &root); err != nil {
		return err
	}
	addTables(root, analysis)
	return nil
}

func addTables(node any, analysis *explain.Analysis) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			addTables(item, analysis)
		}
	case map[string]any:
		// A name such as <derived2> stands for the rows of a subquery, which has its own tables.
		if name, ok := node["table_name"].(string); ok && !strings.HasPrefix(name, "<") {
			rows, _ := node["r_rows"].(float64)
			loops, _ := node["r_loops"].(float64)
			if node["access_type"] == "const" { // it was read while planning
				rows, loops = 1, 1
			}
			*analysis.Examined += int(math.Round(rows * loops))
			if index, ok := node["key"].(string); ok && loops > 0 {
				analysis.Indexes = append(analysis.Indexes, index)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(node)) {
			addTables(node[key], analysis)
		}
	}
}
