package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

var codeBlocks = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// TestTutorial does what each block of the page says, in order.
func TestTutorial(t *testing.T) {
	page := contentOf(t, "../../docs/tutorial.md")
	for _, engines := range [][2]string{{"postgres", "sqlite"}, {"mysql", "postgres"}, {"sqlite", "mysql"}} {
		t.Run(engines[0]+" and "+engines[1], func(t *testing.T) {
			databases := map[string]*testdb.DB{"shop": testdb.New(t, engines[0]), "billing": testdb.New(t, engines[1])}
			t.Setenv("SHOP_URL", databases["shop"].URL)
			t.Setenv("BILLING_URL", databases["billing"].URL)
			workIn(t, nil)
			var address, reply string
			compared := false
			for _, block := range codeBlocks.FindAllStringSubmatch(page, -1) {
				language, text := block[1], block[2]
				words := strings.Fields(strings.ReplaceAll(text, `"`, ""))
				for i := range words {
					words[i] = os.ExpandEnv(words[i])
				}
				switch {
				case language == "sql":
					databases[words[1]].Exec(t, text)
				case language == "sh" && words[1] == "serve":
					address = serving(t, words[1:]...)
				case language == "sh" && words[1] == "check":
					mentions(t, finishes(t, 1, words[1:]...), "CREATE INDEX", "2 errors")
				case language == "sh":
					finishes(t, 0, words[1:]...)
				case language == "graphql" && address == "":
					if err := os.WriteFile("schema.graphqls", []byte(contentOf(t, "schema.graphqls")+text), 0o644); err != nil {
						t.Fatal(err)
					}
				case language == "graphql":
					reply = answer(t, address, text)
				default:
					var want bytes.Buffer
					if err := json.Compact(&want, []byte(text)); err != nil || want.String() != reply {
						t.Errorf("got  %s\nwant %s (%v)", reply, &want, err)
					}
					compared = true
				}
			}
			if !compared {
				t.Error("the page shows no reply")
			}
		})
	}
}

func TestReadmeSchema(t *testing.T) {
	var schema string
	for _, block := range codeBlocks.FindAllStringSubmatch(contentOf(t, "../../README.md"), -1) {
		if block[1] == "graphql" {
			schema += block[2]
		}
	}
	shop, billing := testdb.Postgres(t), testdb.SQLite(t)
	shop.Exec(t, `CREATE TABLE orders (id bigint PRIMARY KEY, created_at timestamptz NOT NULL, total_cents integer NOT NULL);
		CREATE INDEX ON orders (created_at, id); INSERT INTO orders VALUES (1, '2024-05-01Z', 5), (2, '2024-05-03Z', 7)`)
	billing.Exec(t, `CREATE TABLE refunds (id integer PRIMARY KEY, issued_at DATETIME NOT NULL, reason text NOT NULL);
		CREATE INDEX issued ON refunds (issued_at); INSERT INTO refunds VALUES (1, '2024-05-02 00:00:00', 'late')`)
	workIn(t, map[string]string{"schema.graphqls": schema})
	got := answer(t, serving(t, "serve", "--source", "shop="+shop.URL, "--source", "billing="+billing.URL),
		"{ activity { nodes { ... on Order { totalCents } ... on Refund { reason } } } }")
	mentions(t, got, `[{"totalCents":7},{"reason":"late"},{"totalCents":5}]`)
}
