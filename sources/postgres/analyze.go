package postgres

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/riffle-graphql/riffle/internal/query/explain"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Analyze implements [sqlsource.Analyzer]. Its time leaves out planning, which a prepared statement is spared.
func (e engine) Analyze(ctx context.Context, st sqlsource.Statement) (explain.Analysis, error) {
	rows, err := sqlsource.Rephrased(ctx, e, st, "EXPLAIN (ANALYZE, TIMING OFF, COSTS OFF, FORMAT JSON) "+st.SQL)
	if err != nil {
		return explain.Analysis{}, err
	}
	var plans [1]struct {
		Plan         measuredNode
		Milliseconds float64 `json:"Execution Time"`
	}
	if err := json.Unmarshal([]byte(rows[0][0].String()), &plans); err != nil {
		return explain.Analysis{}, err
	}
	analysis := explain.Analysis{Examined: new(int), Indexes: []string{}, Took: time.Duration(plans[0].Milliseconds * float64(time.Millisecond))}
	plans[0].Plan.addTo(&analysis)
	// Before version 18 the averages are whole numbers, so 150 seeks that find 10 rows come to none. One row may be a count.
	if returned := int(plans[0].Plan.Kept); returned > 1 {
		*analysis.Examined = max(*analysis.Examined, returned)
	}
	return analysis, nil
}

// measuredNode is a step of a plan that has run. Its counts of rows are averages over its loops.
type measuredNode struct {
	Table     string  `json:"Relation Name"`
	Index     string  `json:"Index Name"`
	Loops     float64 `json:"Actual Loops"`
	Kept      float64 `json:"Actual Rows"`
	Filtered  float64 `json:"Rows Removed by Filter"`
	Rechecked float64 `json:"Rows Removed by Index Recheck"`
	Plans     []measuredNode
}

func (n *measuredNode) addTo(analysis *explain.Analysis) {
	if n.Table != "" {
		*analysis.Examined += int(math.Round((n.Kept + n.Filtered + n.Rechecked) * n.Loops))
	}
	if n.Index != "" && n.Loops > 0 {
		analysis.Indexes = append(analysis.Indexes, n.Index)
	}
	for i := range n.Plans {
		n.Plans[i].addTo(analysis)
	}
}
