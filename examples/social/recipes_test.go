package main

import (
	"flag"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
)

var update = flag.Bool("update", false, "write the measured figures into docs/recipes.md")

const recipesPath = "../../docs/recipes.md"

func contentOf(t *testing.T, paths ...string) (text string) {
	t.Helper()
	for _, path := range paths {
		content, err := os.ReadFile(path)
		systemtest.Must(t, err)
		text += string(content)
	}
	return text
}

func blocksOf(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// recipe returns the query of that name in the page of recipes.
func recipe(t *testing.T, name string) string {
	t.Helper()
	for _, block := range blocksOf(contentOf(t, recipesPath), "graphql") {
		if strings.HasPrefix(block, "query "+name+"(") || strings.HasPrefix(block, "subscription "+name+"(") {
			return block
		}
	}
	t.Fatalf("the recipes have no operation %s", name)
	return ""
}

// The recipes leave these out of their excerpts.
var leftOut = regexp.MustCompile(`(implements Node )?@rows\(.*?\)\s+(@restrict\(public: true\) )?`)

func TestRecipesQuoteTheExample(t *testing.T) {
	page := contentOf(t, recipesPath)
	schema := leftOut.ReplaceAllString(contentOf(t, "schema.graphqls", "postgres/search.graphqls"), "")
	for _, block := range blocksOf(page, "graphql") {
		if strings.HasPrefix(block, "query ") || strings.HasPrefix(block, "subscription ") {
			continue
		}
		for line := range strings.Lines(block) {
			if !strings.Contains(schema, strings.TrimSuffix(line, "{\n")) {
				t.Errorf("the schema lacks this line of the recipes: %s", line)
			}
		}
	}
	shown, indexes := strings.Join(blocksOf(page, "sql"), ""), contentOf(t, "indexes.sql", "postgres/indexes.sql")
	for line := range strings.Lines(shown + indexes) {
		if !strings.Contains(shown, line) || !strings.Contains(indexes, line) {
			t.Errorf("only one of the recipes and the example has: %s", line)
		}
	}
	if rows := len(regexp.MustCompile(`(?m)^\|.*\| [\d,]+ \|( [\d,]+)? \|$`).FindAllString(page, -1)); rows != len(screens) {
		t.Errorf("the recipes have %d rows of figures, and the test measures %d", rows, len(screens))
	}
}

// checkFigures compares the rows that a screen has read with its row of a table in the recipes. Versions of
// PostgreSQL, and the samples that ANALYZE takes, may lead to other plans, so a figure has some room.
func checkFigures(t *testing.T, s screen, measured []int) {
	t.Helper()
	page := contentOf(t, recipesPath)
	pattern := `(?s)query ` + s.query + `\(.*?\n\| ` + regexp.QuoteMeta(s.row) + ` \|([^\n]*)`
	at := regexp.MustCompile(pattern).FindStringSubmatchIndex(page)
	if at == nil {
		t.Fatal("the recipes have no row for it")
	}
	if *update {
		cells := ""
		for _, n := range measured {
			cells += " " + humanize.Comma(int64(n)) + " |"
		}
		cells += strings.Repeat(" |", 2-len(measured))
		systemtest.Must(t, os.WriteFile(recipesPath, []byte(page[:at[2]]+cells+page[at[3]:]), 0o644))
		return
	}
	stated := strings.Fields(strings.NewReplacer(",", "", "|", "").Replace(page[at[2]:at[3]]))
	if len(stated) != len(measured) {
		t.Fatalf("the recipes say %v, and it read %v", stated, measured)
	}
	for i, got := range measured {
		want, err := strconv.Atoi(stated[i])
		systemtest.Must(t, err)
		if got > 2*want+50 || want > 2*got+onePage {
			t.Errorf("the recipes say %v, and it read %v; if that is right, run with -update", stated, measured)
		}
	}
}
