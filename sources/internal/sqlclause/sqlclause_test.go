package sqlclause

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// The uses that Read finds are tested against real servers, in package sqltest.

func TestAListOfOperandsBecomesOneComparisonEach(t *testing.T) {
	read := Read(MySQL, []string{"id = ", " OR ", " NOT IN (a, b + 1)"})
	if got, want := strings.Join(strings.Fields(strings.Join(read.Text, "?")), " "), "id = ? OR ( NOT (? = (a) OR ? = ( b + 1)))"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var values []int
	for _, gap := range read.Gaps {
		values = append(values, gap.Value)
	}
	if !slices.Equal(values, []int{0, 1, 1}) {
		t.Errorf("the gaps take the values %v", values)
	}
}

// An author's mistake must reach the engine as it was written, since only the engine can explain it.
func TestAnyTextPassesThrough(t *testing.T) {
	words := strings.Fields(`? ? ? ( ( ) ) , a b.c 1 'x' ' " [ ] = < + || :: -> AND OR NOT IS NULL IN BETWEEN LIKE SELECT FROM WHERE AS JOIN ON UNION
		WITH CASE WHEN THEN END CAST CONVERT USING COLLATE BINARY lower coalesce IF NULLIF max ANY INTERVAL é`)
	random := testkit.Rand(t, 1)
	for range 5000 {
		var sql string
		for range 1 + random.IntN(12) {
			sql += " " + words[random.IntN(len(words))]
		}
		text := strings.Split(sql, "?")
		read := Read(Syntax(random.IntN(3)), text)
		if len(read.Gaps) == len(text)-1 && !slices.Equal(read.Text, text) {
			t.Fatalf("%q becomes %q", text, read.Text)
		}
	}
}
