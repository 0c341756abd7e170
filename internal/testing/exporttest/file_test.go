package exporttest

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/riffle-graphql/riffle/internal/cli"
	"github.com/riffle-graphql/riffle/internal/export/batch"
	"github.com/riffle-graphql/riffle/sources/remote"
)

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.3000s", what, diff)
	}
}

func TestAnExportHasTheRowsOfTheAPI(t *testing.T) {
	s := newShop(t, 150)
	s.restrict()
	live, claims := s.serve(false), object{"sub": []any{1, 2}}
	for args, variables := range map[string]object{
		``: {},
		`(orderBy: {field: SCORE, direction: ASC})`:                          {"orderBy": object{"field": "SCORE", "direction": "ASC"}},
		`{"filter": {"since": "2024-01-01T05:00:00+01:00", "noNote": true}}`: {"filter": object{"since": "2024-01-01T04:00:00Z", "noNote": true}},
		`filter: {types: ["Refund", "Order"], score: 1}`:                     {"filter": object{"types": []any{"Refund", "Order"}, "score": 1}},
	} {
		variables["first"] = 100
		got := lines(s.export("--args", args, "--claims", `{"sub": [1, 2]}`, "--batch-size", "70"))
		for i, line := range got {
			var compact bytes.Buffer
			must(t, json.Compact(&compact, []byte(line)))
			got[i] = compact.String()
		}
		same(t, args, live.walk(variables, claims), got)
	}
	same(t, "rows without the restriction", 600, len(lines(s.export("--unrestricted"))))
	s.fails("--unrestricted for every row")
	s.fails(`the claim "sub"; add it`, "--claims", `{"user": 1}`)
	s.fails("give --unrestricted", "--into", "shop.feed")
}

func TestMistakesAreRefused(t *testing.T) {
	s := newShop(t, 1)
	for want, args := range map[string][]string{
		`did you mean "createdAt"?`:          {"--fields", "id, created_at"},
		"customerId is hidden":               {"--fields", "customerId"},
		`filter.snice is no filter or order`: {"--args", `filter: {snice: "2024-01-01T00:00:00Z"}`},
		"first is no filter or order":        {"--args", "first: 5"},
		"filter is an input object":          {"--args", "filter: 5"},
		"without variables":                  {"--args", "filter: {score: $SCORE}"},
		"filter.since":                       {"--args", `filter: {since: "yesterday"}`},
		"leave out --fields":                 {"--into", "shop.feed", "--fields", "id"},
		`no PostgreSQL source "billing"`:     {"--into", "billing.feed"},
		"is not a read model":                {"--into", "shop.customers"},
		"no checkpoint to verify":            {"--out", s.path("none"), "--verify"},
		"no read model":                      {"--into", "shop.feed", "--verify"},
		"not a plain file":                   {"--out", s.dir},
		"has no checkpoint":                  {"--out", s.path("schema.graphqls")},
	} {
		s.fails(want, args...)
	}
	same(t, "the file that was in the way", s.schema(true), read(t, s.path("schema.graphqls")))
}

func TestCSVKeepsTextAsText(t *testing.T) {
	s := newShop(t, 1)
	s.db.Exec(t, `INSERT INTO orders_eu (id, created_at, note, total, score)
		SELECT 1 + n, '2030-01-01Z', note, -1.50, -n FROM unnest(ARRAY['=1+1', '+1', '-1', '@SUM(A1)', E'\tx', ' =1', 'a;=1', E'a,"b"\n', '', NULL]) WITH ORDINALITY u(note, n)`)
	s.export("--out", s.path("a.CSV"), "--fields", "note,total,score,state", "--args", `filter: {since: "2030-01-01T00:00:00Z"}, orderBy: {field: CREATED_AT, direction: ASC}`)
	text := read(t, s.path("a.CSV"))
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	must(t, err)
	var notes []string
	for _, r := range records {
		notes = append(notes, r[0])
	}
	same(t, "notes", []string{"note", "'=1+1", "'+1", "'-1", "'@SUM(A1)", "'\tx", "' =1", "a;=1", "a,\"b\"\n", "", ""}, notes)
	if !strings.HasSuffix(text, "\"\",-1.50,-9,OPEN\n,-1.50,-10,OPEN\n") || !strings.Contains(text, `"a;=1"`) {
		t.Errorf("empty text, NULL, numbers or a semicolon are misspelt in:\n%s", text)
	}
}

func TestAnEmptyExport(t *testing.T) {
	s := newShop(t, 1)
	args := []string{"--out", s.path("a.csv"), "--fields", "id", "--args", "filter: {score: 99}"}
	s.export(args...)
	s.export(args...)
	s.export(append(args, "--verify")...)
	same(t, "the file", "id\n", read(t, s.path("a.csv")))
}

// meddler changes the sources when the first rows are written.
type meddler struct {
	bytes.Buffer
	meddle func()
}

func (m *meddler) Write(p []byte) (int, error) {
	if len(p) > 0 {
		m.meddle()
	}
	return m.Buffer.Write(p)
}

func TestWritesDuringARun(t *testing.T) {
	s := newShop(t, 1000)
	run := func(sql string, args ...string) string {
		out := &meddler{meddle: sync.OnceFunc(func() { s.db.Exec(t, sql) })}
		if status := cli.Run(t.Context(), s.command(append(args, "--batch-size", "10", "--fields", "id,score")), out, io.Discard); status != 0 {
			t.Fatalf("%q failed", args)
		}
		return out.String()
	}
	before := s.export("--fields", "id,score")
	same(t, "with rows added ahead", before, run("INSERT INTO orders_eu (id, created_at) SELECT id + 1000, created_at FROM orders_us"))
	before = s.export("--fields", "id,score")
	same(t, "in a snapshot", before, run("UPDATE orders_eu SET score = 7; DELETE FROM disputes", "--snapshot"))
	if before = s.export("--fields", "id,score"); before == run("UPDATE orders_eu SET score = 8") {
		t.Error("without a snapshot the update should show, or this test proves nothing")
	}
}

func TestAServiceIsExportedButHasNoSnapshot(t *testing.T) {
	s := newShop(t, 100)
	want := s.export("--fields", "id,createdAt")
	service := httptest.NewServer(remote.Handler(s.sources()["billing"], remote.Table{Name: "refunds", Columns: []string{"id", "serial", "issued_at"}}))
	defer service.Close()
	s.write("schema.graphqls", strings.Replace(s.schema(true), "  state: Int!", `  state: Int! key: BigInt! @column(name: "id")`, 1))
	s.billing.URL = service.URL
	same(t, "rows", want, s.export("--fields", "id,createdAt"))
	s.fails(`"billing" is a service`, "--snapshot")
}

func TestVerifyNamesTheBatchesThatDrifted(t *testing.T) {
	s := newShop(t, 100)
	file, table := []string{"--out", s.path("a"), "--batch-size", "100"}, []string{"--into", "shop.feed", "--batch-size", "100"}
	for _, args := range [][]string{file, table} {
		s.export(args...)
		same(t, "at first", "Batches that have drifted: 0 of 4.\n", s.export(append(args, "--verify")...))
	}
	s.db.Exec(t, `UPDATE orders_eu SET note = 'edited' WHERE id = 100; DELETE FROM orders_us WHERE id = 1;
		INSERT INTO orders_us (id, created_at) VALUES (101, '2024-01-01 03:00Z')`)
	for _, args := range [][]string{file, table} {
		status, out, _ := s.try(append(args, "--verify")...)
		got := lines(out)
		if status != 1 || len(got) != 3 || !strings.HasPrefix(got[0], "batch 1, from Order@us [2024-01-01T08:00:00Z 100]") ||
			!strings.HasPrefix(got[1], "batch 4,") || !strings.HasSuffix(got[1], "had 100 rows and now has 99") {
			t.Errorf("status %d:\n%s", status, out)
		}
	}
}

func TestACheckpointGuardsItsFile(t *testing.T) {
	s := newShop(t, 10)
	out := s.path("a")
	s.export("--out", out, "--args", "filter: {score: 1}")
	s.fails("filter: was score EQ [1]; is now none\n  order: was createdAt DESC; is now createdAt ASC\n", "--out", out, "--args", "orderBy: {field: CREATED_AT, direction: ASC}")
	s.export("--out", out, "--restart")
	whole := read(t, out)
	same(t, "rows after --restart", 40, len(lines(whole)))
	s.fails("format: was ndjson; is now csv", "--out", out, "--format", "csv")
	s.fails("a snapshot ends with its process", "--out", out, "--snapshot")

	held, err := batch.OpenJournal(out + ".checkpoint")
	must(t, err)
	if p := s.start(nil, "--out", out, "--restart"); p.status() != 1 || !strings.Contains(p.log.String(), "another export is using") {
		t.Errorf("a second run said: %s", &p.log)
	}
	must(t, held.Close())

	s.write("a", strings.Replace(whole, "Order", "Other", 1))
	s.fails("has been changed", "--out", out)
	s.fails("has been changed", "--out", out, "--verify")
	must(t, os.Remove(out))
	s.fails("is gone", "--out", out)
	s.write("a.checkpoint", `{"version":2,"marks":"elsewhere"}`+"\n")
	s.fails("has format 2", "--out", out)
	s.write("a.checkpoint", "junk\n")
	s.fails("line 1 of the checkpoint", "--out", out)
}

// The checkpoint in testdata is of a format that is published. It must be written and read as it stands.
func TestTheCheckpointFormat(t *testing.T) {
	s := newShop(t, 2)
	args := []string{"--out", s.path("a"), "--fields", "id,total", "--batch-size", "3", "--args", `filter: {since: "2020-01-01T00:00:00Z"}`}
	s.export(args...)
	whole := read(t, s.path("a"))
	pinned := read(t, "testdata/format1.checkpoint")
	same(t, "the checkpoint", pinned, read(t, s.path("a.checkpoint")))

	// From a crash in the middle of each line, with part of a batch in the file.
	s.db.Exec(t, "INSERT INTO orders_eu (id, created_at) VALUES (3, '2024-01-01Z')")
	all := lines(pinned)
	for i := 1; i < len(all); i++ {
		s.write("a.checkpoint", strings.Join(all[:i], "\n")+"\n"+all[i][:10])
		s.write("a", whole+`{"id":`)
		s.export(args...)
		same(t, "the resumed file", whole, read(t, s.path("a")))
	}
}

func TestARowWithANullPinIsNotLost(t *testing.T) {
	s := newShop(t, 3)
	s.db.Exec(t, "CREATE VIEW numbered AS SELECT id, nullif(id, 2) AS serial FROM orders_eu")
	s.write("schema.graphqls", `type Query { activity(id: Int @filter): ItemConnection! @paginate(pin: "serial", scan: true) }
		type Item @rows(source: "shop", table: "numbered") { id: Int!  serial: Int }`)
	s.fails("NULL in the row Item [2]")
	s.fails("NULL in the row Item [2]", "--into", "shop.feed")
	same(t, "rows that a filter keeps apart from it", `{"id":3,"serial":3}`+"\n", s.export("--args", "id: 3"))
}
