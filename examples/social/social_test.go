package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/internal/cli"
	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

const million = 1_000_000

var size = flag.Int("size", million, "the rows to make up on PostgreSQL; the recipes' figures are checked only for a million")

func TestMain(m *testing.M) { systemtest.Main(m) }

const secret = "a secret for tests, of 32 characters or more"

// object is any JSON object.
type object = map[string]any

// site is the example, running.
type site struct {
	db  *testdb.DB
	url string
	// meter is nil on SQLite.
	meter *testdb.Meter
}

func start(t *testing.T, engine string, rows int) *site {
	s := &site{db: testdb.New(t, engine)}
	text, err := script(".", engine, rows)
	systemtest.Must(t, err)
	if engine == "postgres" {
		s.db.Exec(t, strings.ReplaceAll(text, "CREATE TABLE", "CREATE UNLOGGED TABLE"))
		s.db.Exec(t, "VACUUM")
		s.meter = s.db.MeterRows(t)
	} else {
		s.db.Exec(t, text)
	}

	var report strings.Builder
	args := []string{"riffle", "check", "--schema", "schema.graphqls", "--schema", engine, "--source", "main=" + s.db.URL}
	if cli.Run(t.Context(), args, &report, &report) != 0 || !strings.Contains(report.String(), "0 errors, 0 warnings") {
		t.Errorf("riffle check says:\n%s", &report)
	}
	s.url = systemtest.Serve(t, systemtest.Options{
		Schema: contentOf(t, "schema.graphqls", engine+"/search.graphqls"), Sources: map[string]string{"main": s.db.URL},
		Flags: []string{"--source-timeout=2m", "--request-timeout=2m"}, Env: []string{"RIFFLE_JWT_SECRET=" + secret},
	}).URL + "/graphql"
	return s
}

func post(t *testing.T, url, token, query string, variables object) *http.Response {
	t.Helper()
	body, err := json.Marshal(object{"query": query, "variables": variables})
	systemtest.Must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	systemtest.Must(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+token)
	if strings.HasPrefix(query, "subscription") {
		request.Header.Set("Accept", "text/event-stream")
	}
	response, err := http.DefaultClient.Do(request)
	systemtest.Must(t, err)
	return response
}

// dataOf returns the data of a query that must succeed.
func dataOf(t *testing.T, url, token, query string, variables object) object {
	t.Helper()
	response := post(t, url, token, query, variables)
	defer response.Body.Close()
	var reply struct {
		Data   object
		Errors []object
	}
	systemtest.Must(t, json.NewDecoder(response.Body).Decode(&reply))
	if reply.Errors != nil {
		t.Fatalf("%s\ngave %v", query, reply.Errors)
	}
	return reply.Data
}

func (s *site) ask(t *testing.T, c caller, query string, variables object) object {
	t.Helper()
	token, err := c.token(secret)
	systemtest.Must(t, err)
	return dataOf(t, s.url, token, query, variables)
}

// column returns the one column of a plain SQL query, as text.
func (s *site) column(t *testing.T, query string) (values []string) {
	t.Helper()
	rows, err := s.db.SQL.QueryContext(t.Context(), query)
	systemtest.Must(t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		systemtest.Must(t, rows.Scan(&value))
		values = append(values, value)
	}
	systemtest.Must(t, rows.Err())
	return values
}

// find returns the values of a field, at any depth of a reply, as text. An ID gives its row's key.
func find(value any, field string) (found []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, find(item, field)...)
		}
	case object:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			switch {
			case name != field:
				found = append(found, find(value[name], field)...)
			case name == "id":
				id, _ := base64.RawURLEncoding.DecodeString(fmt.Sprint(value[name])) // a wrong one fails the comparison
				_, key, _ := strings.Cut(string(id), ":")
				found = append(found, key)
			default:
				found = append(found, fmt.Sprint(value[name]))
			}
		}
	}
	return found
}

func same(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// pageAfter checks one page of a screen, and returns the rows that it has read.
func (s *site) pageAfter(t *testing.T, sc screen, cursor string, want []string) (read int) {
	t.Helper()
	variables := withCursor(sc, cursor)
	// PostgreSQL may change to a generic plan from the sixth run of a statement.
	for range 7 {
		if s.meter != nil {
			s.meter.Take(t)
		}
		same(t, "the page", find(s.ask(t, sc.caller, recipe(t, sc.query), variables), "id"), want[:min(20, len(want))])
		if s.meter == nil {
			return 0
		}
		total, byTable := 0, s.meter.Take(t)
		for _, n := range byTable {
			total += n
		}
		// Fewer than it returns would mean that the meter has missed a statement.
		if total < min(20, len(want)) || total > sc.budget {
			t.Fatalf("with %d rows left, a page read %v; its budget is %d", len(want), byTable, sc.budget)
		}
		read = max(read, total)
	}
	return read
}

func withCursor(sc screen, cursor string) object {
	variables := object{}
	maps.Copy(variables, sc.variables)
	if cursor != "" {
		variables["after"] = cursor
	}
	return variables
}

// visit checks a screen's first page, and two deep ones. It returns the rows read by the first, and by the costlier deep one.
func (s *site) visit(t *testing.T, sc screen) []int {
	reference := sc.keys
	if s.db.Engine == "sqlite" {
		reference = cmp.Or(sc.sqliteKeys, sc.keys)
	}
	keys := s.column(t, reference)
	if sc.around != 0 {
		sc.skip = slices.Index(keys, strconv.Itoa(sc.around)) - 10
	}
	first := s.pageAfter(t, sc, "", keys[sc.skip:])
	if len(keys) <= 100 || sc.skip != 0 || sc.variables["counts"] != nil {
		return []int{first}
	}

	query := recipe(t, sc.query)
	fromTheEnd := strings.NewReplacer("first: 20", "last: 100", "endCursor", "at: startCursor").Replace(query)
	deep := s.pageAfter(t, sc, find(s.ask(t, sc.caller, fromTheEnd, sc.variables), "at")[0], keys[len(keys)-99:])
	cursor, depth := "", 0
	for ; depth < 500 && depth+100 < len(keys); depth += 100 {
		cursor = find(s.ask(t, sc.caller, strings.Replace(query, "first: 20", "first: 100", 1), withCursor(sc, cursor)), "endCursor")[0]
	}
	return []int{first, max(deep, s.pageAfter(t, sc, cursor, keys[depth:]))}
}

// TestScreens holds each page to plain SQL, and on PostgreSQL to its budget and to the figures of the recipes.
func TestScreens(t *testing.T) {
	for engine, rows := range map[string]int{"sqlite": minRows, "postgres": *size} {
		t.Run(engine, func(t *testing.T) {
			s := start(t, engine, rows)
			for _, sc := range screens {
				t.Run(sc.query+"/"+sc.row, func(t *testing.T) {
					read := s.visit(t, sc)
					t.Log(read)
					if engine == "postgres" && rows == million {
						checkFigures(t, sc, read)
					}
				})
			}
			t.Run("fields", s.checkFields)
			t.Run("live", s.checkLiveChat) // last, since it writes
		})
	}
}

// checkFields checks what the screens show besides the order of their rows.
func (s *site) checkFields(t *testing.T) {
	for c, want := range map[caller]string{busy: "busy@example.com", admin: "busy@example.com", quiet: "<nil>"} {
		same(t, "the address, for "+c.handle, find(s.ask(t, c, `{ account(handle: "busy") { email } }`, nil), "email"), []string{want})
	}

	posts := s.ask(t, busy, `{
		me { favourites(first: 5) { edges { node { id liked } } } }
		tag(name: "wildlife") { posts(first: 5) { nodes { id liked } } } }`, nil)
	var liked []string
	for _, key := range find(posts, "id") {
		liked = append(liked, fmt.Sprint(s.column(t, "SELECT 1 FROM likes WHERE account_id = 1 AND post_id = "+key) != nil))
	}
	same(t, "liked", find(posts, "liked"), liked)
	if !slices.Contains(liked, "true") || !slices.Contains(liked, "false") {
		t.Errorf("the sample has only %v", liked)
	}
	same(t, "another's favourites", find(s.ask(t, quiet, `{ account(handle: "busy") { favourites { edges { node { id } } } } }`, nil), "id"), nil)

	same(t, "none unread", find(s.ask(t, quiet, recipe(t, "Notifications"), nil), "totalCount"), []string{"0"})
	same(t, "many unread", find(s.ask(t, busy, recipe(t, "Notifications"), nil), "totalCount"), []string{"99"})
	targets := s.ask(t, quiet, `{ notifications(first: 60) { nodes { target { __typename } } } }`, nil)
	same(t, "targets", find(targets, "__typename"), s.column(t, // the messages are in a room of which it is no member
		"SELECT target_type FROM (SELECT * FROM notifications WHERE account_id = 2"+newestFirst+" LIMIT 60) n WHERE target_type <> 'Message'"+newestFirst))

	counts := s.ask(t, admin, `{ reports(filter: {status: OPEN}) { facets { reason { count } } } }`, nil)
	same(t, "facets", find(counts, "count"), s.column(t, "SELECT count(*) FROM reports WHERE status = 'open' GROUP BY reason ORDER BY 1 DESC"))
}

func (s *site) checkLiveChat(t *testing.T) {
	token, err := quiet.token(secret)
	systemtest.Must(t, err)
	response := post(t, s.url, token, recipe(t, "NewMessages"), object{"room": globalID("Room", 2)})
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	next := func() (event object) {
		for lines.Scan() {
			if data, ok := strings.CutPrefix(lines.Text(), "data:"); ok {
				systemtest.Must(t, json.Unmarshal([]byte(data), &event))
				return event
			}
		}
		t.Fatalf("the stream ended: %v", lines.Err())
		return nil
	}
	same(t, "the first event", find(next(), "id"), s.column(t, "SELECT id FROM messages WHERE room_id = 2 ORDER BY id DESC LIMIT 20"))
	s.db.Exec(t, "INSERT INTO messages VALUES (900000001, 1, 1, 'Elsewhere', '2030-01-01 00:00:00'), (900000002, 2, 1, 'Anyone here?', '2030-01-01 00:00:00')")
	same(t, "a new message", find(next(), "body"), []string{"Anyone here?"})
	s.db.Exec(t, "DELETE FROM members WHERE room_id = 2 AND account_id = 2")
	same(t, "after leaving", find(next(), "roomMessages"), []string{"<nil>"})
}
