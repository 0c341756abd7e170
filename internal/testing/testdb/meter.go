package testdb

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
)

// Meter counts the rows that PostgreSQL reads, from its own log of the plans that really ran.
type Meter struct {
	db     *DB
	offset int
}

var loggedPlan = regexp.MustCompile(`(?m)^(\w+)\|(.*?)\|LOG:  duration: .* plan:((?:\n\t.*)+)`)

// MeterRows measures the sessions that start from now on, so call it before opening a source. It leaves out
// those of [DB.SQL].
func (db *DB) MeterRows(t testing.TB) *Meter {
	t.Helper()
	db.needPostgres(t)
	for _, setting := range []string{
		"session_preload_libraries = auto_explain", "auto_explain.log_min_duration = 0", "auto_explain.log_analyze = on",
		"auto_explain.log_timing = off", "auto_explain.log_format = json",
	} {
		db.Exec(t, "ALTER DATABASE "+db.Name+" SET "+setting)
	}
	m := &Meter{db: db}
	m.Take(t)
	return m
}

// Take returns the rows read since the last call, by table. The engine's own tables are left out.
func (m *Meter) Take(t testing.TB) map[string]int {
	t.Helper()
	text, err := os.ReadFile(m.db.server.path("log"))
	must(t, err)
	rows := map[string]int{}
	for _, entry := range loggedPlan.FindAllStringSubmatch(string(text[m.offset:]), -1) {
		if entry[1] == m.db.Name && entry[2] != ownSessions {
			var logged struct{ Plan planNode }
			must(t, json.Unmarshal([]byte(entry[3]), &logged))
			logged.Plan.addTo(rows)
		}
	}
	m.offset = len(text)
	return rows
}

// planNode has its rows as means of its loops.
type planNode struct {
	Table     string  `json:"Relation Name"`
	Loops     float64 `json:"Actual Loops"`
	Rows      float64 `json:"Actual Rows"`
	Filtered  float64 `json:"Rows Removed by Filter"`
	Rechecked float64 `json:"Rows Removed by Index Recheck"`
	Plans     []planNode
}

// addTo counts a look into an index that finds nothing as one row.
func (n planNode) addTo(rows map[string]int) {
	if n.Table != "" && !strings.HasPrefix(n.Table, "pg_") {
		rows[n.Table] += int(n.Loops * max(1, n.Rows+n.Filtered+n.Rechecked))
	}
	for _, child := range n.Plans {
		child.addTo(rows)
	}
}
