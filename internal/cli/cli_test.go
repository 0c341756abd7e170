package cli

import (
	"encoding/json"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

const (
	itemsTable = "CREATE TABLE items (id integer PRIMARY KEY, price integer NOT NULL); INSERT INTO items VALUES (1, 30), (2, 10)"
	itemsQuery = `type Query { items: ItemConnection! @paginate(sort: "ItemSort") }` + "\n"
	itemsType  = `type Item @rows(source: "main", table: "items") { price: Int! }` + "\n" + `enum ItemSort { PRICE @sort(by: "price") }` + "\n"
)

func TestHelp(t *testing.T) {
	workIn(t, nil)
	for _, verb := range []string{"demo", "serve", "init", "check", "explain", "schema"} {
		mentions(t, finishes(t, 0, "--help"), "   "+verb+" ")
		mentions(t, finishes(t, 0, verb, "--help"), "Example", "  riffle "+verb)
	}
	mentions(t, finishes(t, 0, "--version"), "riffle version ")
	for _, shell := range []string{"bash", "zsh", "fish"} {
		mentions(t, finishes(t, 0, "completion", shell), "riffle")
	}
}

func TestStartUpNamesTheCause(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	db := testdb.Postgres(t)
	wrongPassword := "postgres://nobody:hunter2@" + strings.SplitN(db.URL, "@", 2)[1]
	workIn(t, map[string]string{"items.graphqls": itemsQuery + itemsType, "empty/.keep": ""})
	const serve = "serve --listen 127.0.0.1:0 --schema items.graphqls "
	for line, want := range map[string]string{
		"serv":                            `did you mean "serve"?`,
		"serve --sorce x":                 `did you mean "--source"?`,
		"--source main=sqlite:x":          "did you mean riffle serve?",
		"serve " + wrongPassword:          "takes only flags",
		"serve":                           "nothing to serve",
		"init":                            "give --source",
		"schema":                          "riffle init",
		"schema --schema nowhere":         "no schema file at nowhere",
		"schema --schema empty":           "no schema file at empty",
		"init --source a=http://[::1]:1/": "is a service",

		"--listen " + busy.Addr().String():                 "already in use",
		"serve --source main=sqlite:x --listen 0.0.0.0:0":  "only on loopback",
		"serve --schema items.graphqls --listen 0.0.0.0:0": "RIFFLE_CURSOR_KEYS",

		serve:                                    `there is no source "main"`,
		serve + "--source main=shop.db":          "sqlite:PATH",
		serve + "--source main=sqlite:shop.db":   "no file shop.db",
		serve + "--source main=" + db.URL:        `items.graphqls:2: the source "main" has no table "items"`,
		serve + "--source main=" + wrongPassword: "authentication failed",
	} {
		out := finishes(t, 1, strings.Fields(line)...)
		if !strings.Contains(out, want) || strings.Contains(out, "hunter2") {
			t.Errorf("riffle %s: want %q and no password in:\n%s", line, want, out)
		}
	}
	if entries, _ := os.ReadDir("."); len(entries) != 2 {
		t.Errorf("a failed command left files: %v", entries)
	}
}

func TestCheckPrintsAnIndexThatWorks(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			db := testdb.New(t, engine)
			db.Exec(t, itemsTable)
			workIn(t, map[string]string{"schema.graphqls": itemsQuery + itemsType})
			source := "--source=main=" + db.URL
			var report catalog.Report
			if err := json.Unmarshal([]byte(finishes(t, 1, "check", "--json", source)), &report); err != nil {
				t.Fatal(err)
			}
			if len(report.Verdicts) != 1 || report.Verdicts[0].Status != catalog.Missing || len(report.Errors) != 1 {
				t.Fatalf("report: %+v", report)
			}
			mentions(t, finishes(t, 0, "check", source, "--missing-index", "warn"), report.Verdicts[0].Remedy, "0 errors, 1 warning\n")
			db.Exec(t, report.Verdicts[0].Remedy)
			got := strings.Fields(finishes(t, 0, "check", source))
			want := strings.Fields("CONNECTION ORDER TABLE STATUS INDEX OR REMEDY Query.items PRICE main.items indexed items_price_id_idx 0 errors, 0 warnings")
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEveryMistakeAtOnce(t *testing.T) {
	db := testdb.SQLite(t)
	db.Exec(t, itemsTable)
	workIn(t, map[string]string{"schema.graphqls": `type Query { items: ItemConnection! @paginate(maxSise: 5) }
		type Item @rows(source: "main", table: "items") { prise: Int }
		type Other @rows(source: "gone", table: "others") { n: Int }`})
	for _, verb := range []string{"check", "serve --listen 127.0.0.1:0"} {
		out := finishes(t, 1, append(strings.Fields(verb), "--source", "main="+db.URL, "--source", "gone=sqlite:gone.db")...)
		mentions(t, out, "schema.graphqls:1: ", "maxSize", "schema.graphqls:2: ", `"price"`, "gone.db")
	}
}

func TestCheckAnswersInJSONWhateverFails(t *testing.T) {
	workIn(t, map[string]string{"riffle.yml": "sorces: {}"})
	var report catalog.Report
	if err := json.Unmarshal([]byte(finishes(t, 1, "check", "--json")), &report); err != nil || len(report.Errors) != 1 {
		t.Fatalf("report %+v, error %v", report, err)
	}
	mentions(t, report.Errors[0].Message, "sources")
}

func TestSchemaFilesAsPeopleSaveThem(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(itemsQuery + itemsType)
	if err != nil {
		t.Fatal(err)
	}
	workIn(t, map[string]string{
		"clean.graphqls": itemsQuery + itemsType, "wide.graphqls": wide,
		"windows.graphqls": "\ufeff" + strings.ReplaceAll(itemsQuery+itemsType, "\n", "\r\n"),
		"parts/a.graphqls": itemsQuery, "parts/more/b.graphql": itemsType, "parts/.#a.graphqls": "junk", "parts/..data/a.graphqls": "junk", "parts/notes.txt": "junk",
	})
	want := finishes(t, 0, "schema", "--schema", "clean.graphqls")
	mentions(t, want, "type ItemConnection {")
	for _, given := range [][]string{{"wide.graphqls"}, {"windows.graphqls"}, {"parts"}, {"./parts/"}, {"parts/a*", "parts/*/b*"}, {"parts/a.graphqls", "parts"}} {
		args := []string{"schema"}
		for _, path := range given {
			args = append(args, "--schema", path)
		}
		if diff := cmp.Diff(want, finishes(t, 0, args...)); diff != "" {
			t.Errorf("%v: %s", given, diff)
		}
	}
}

func TestInitThenCheckThenServe(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			db := testdb.New(t, engine)
			db.Exec(t, itemsTable)
			workIn(t, nil)
			const query, want = "{ items { nodes { price } } }", `"price":`
			mentions(t, answer(t, serving(t, "serve", "--source", "main="+db.URL), query), want)

			out := finishes(t, 0, "init", "--source", "main="+db.URL)
			if engine != "sqlite" {
				mentions(t, out, "set RIFFLE_MAIN_URL")
				mentions(t, contentOf(t, "riffle.yml"), "${RIFFLE_MAIN_URL}")
				mentions(t, finishes(t, 1, "check"), "RIFFLE_MAIN_URL")
				t.Setenv("RIFFLE_MAIN_URL", db.URL)
			}
			finishes(t, 0, "check")
			mentions(t, answer(t, serving(t, "serve"), query), want)
		})
	}
}

func TestInitOverwritesOnlyWhenAsked(t *testing.T) {
	db := testdb.SQLite(t)
	db.Exec(t, itemsTable)
	const mine = "# mine\n"
	workIn(t, map[string]string{"riffle.yml": mine})
	mentions(t, finishes(t, 1, "init", "--source", "main="+db.URL), "riffle.yml exists", "--force")
	if _, err := os.Stat("schema.graphqls"); err == nil || contentOf(t, "riffle.yml") != mine {
		t.Fatal("init wrote something")
	}
	finishes(t, 0, "init", "--force", "--source", "main="+db.URL)

	// With no --source, only the schema is written again.
	settings := mine + contentOf(t, "riffle.yml")
	workIn(t, map[string]string{"riffle.yml": settings, "schema.graphqls": mine})
	mentions(t, finishes(t, 1, "init"), "schema.graphqls exists")
	finishes(t, 0, "init", "--force")
	mentions(t, contentOf(t, "schema.graphqls"), "type Item ")
	if contentOf(t, "riffle.yml") != settings {
		t.Error("init changed the settings that it read")
	}
}

func TestSecretsAreRecognised(t *testing.T) {
	secret := []string{"postgres://u:p@h/d", "postgres://u@h/d?password=p", "mysql://u:1/2@h/d", "mysql://u:1#2@h/d", "postgres://u:%zz@h/d"}
	for _, url := range append([]string{"postgres://u@h/d?sslmode=require", "sqlite:a@b/pass.db"}, secret...) {
		if got := hasSecret(url); got != slices.Contains(secret, url) {
			t.Errorf("hasSecret(%q) = %v", url, got)
		}
	}
}

func TestAnApplicationsSchema(t *testing.T) {
	db := testdb.SQLite(t)
	db.Exec(t, itemsTable)
	workIn(t, map[string]string{"schema.graphqls": itemsQuery + itemsType + "type Mutation { buy: Item }"})
	mentions(t, finishes(t, 1, "schema"), "gqlgen application")
	mentions(t, finishes(t, 0, "schema", "--application"), "buy: Item", "type ItemConnection {")
	mentions(t, finishes(t, 1, "check", "--application", "--source", "main="+db.URL), "CREATE INDEX", "1 error,")
}

func TestAMisplacedURLIsNotShown(t *testing.T) {
	workIn(t, map[string]string{"schema.graphqls": itemsQuery + itemsType})
	const url = "postgres://reader:hunter2@db.example/shop"
	for _, args := range [][]string{{"export", url}, {"export", "main=" + url}, {"schema", "--schema", url}, {"check", url}, {url}} {
		if printed := finishes(t, 1, args...); strings.Contains(printed, "hunter2") {
			t.Errorf("riffle %s printed: %s", args[0], printed)
		}
	}
}
