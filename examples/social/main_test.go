package main

import (
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// TestTheREADME runs its command on each engine, and its query with the header that the command prints.
func TestTheREADME(t *testing.T) {
	readme := contentOf(t, "README.md")
	t.Chdir("../..")
	for engine, flags := range map[string][]string{"sqlite": nil, "postgres": {"-postgres", testdb.Postgres(t).URL}} {
		t.Run(engine, func(t *testing.T) {
			words := append(strings.Fields(blocksOf(readme, "sh")[0]), "-listen", "127.0.0.1:0")
			printed := systemtest.Launch(t, append(words, flags...))
			data := dataOf(t, printed(`"graphql":"(.*?)"`), printed(`busy .*Bearer (.*)"`), blocksOf(readme, "graphql")[0], nil)
			if bodies := find(data, "body"); len(bodies) != 5 {
				t.Errorf("the timeline is %v", data)
			}
		})
	}
}
