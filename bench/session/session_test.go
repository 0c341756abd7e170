// Package session compares a page under row-level security with the same page under @restrict. See docs/performance.md.
//
//	go test ./bench/session -run '^$' -bench . -benchtime 20x
package session

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestMain(m *testing.M) { systemtest.Main(m) }

const (
	users, clients = 100, 8
	// turn is the number of pages that one server gives before the other has its turn, so that both meet the same noise.
	turn   = 500
	secret = "a secret for the tokens of this benchmark"
)

const tables = `
CREATE TABLE notes (id bigint PRIMARY KEY, owner uuid NOT NULL, created_at timestamptz NOT NULL, title text NOT NULL, stars integer NOT NULL);
INSERT INTO notes SELECT i, md5((i % 100)::text)::uuid, to_timestamp(1714521600 + i), md5(i::text), i % 5 FROM generate_series(1, 50000) i;
CREATE INDEX ON notes (owner, created_at, id); CREATE INDEX ON notes (created_at, id); ANALYZE notes;
CREATE FUNCTION uid() RETURNS uuid STABLE LANGUAGE sql AS $$SELECT (current_setting('request.jwt.claims')::jsonb ->> 'sub')::uuid$$;
ALTER TABLE notes ENABLE ROW LEVEL SECURITY; GRANT SELECT ON notes TO PUBLIC;
CREATE POLICY own ON notes USING (owner = (SELECT uid()));`

const schema = `
type Query { notes: NoteConnection! @paginate(sort: "NoteSort", direction: DESC) }
enum NoteSort { CREATED_AT @sort(by: "createdAt") }
type Note implements Node @rows(source: "main", table: "notes") %s {
  id: ID!  owner: UUID! @hidden  createdAt: DateTime!  title: String!  stars: Int!
}`

var page = "/graphql?query=" + url.QueryEscape(`{ notes(first: 50) { edges { cursor node { id createdAt title stars } } pageInfo { hasNextPage endCursor } } }`)

// side is one of the two servers, with what it has used so far.
type side struct {
	server *systemtest.Server
	// application is the application_name of its connections.
	application string
	took        time.Duration
	// These are CPU times.
	riffle, postgres time.Duration
}

// BenchmarkPage has eight clients ask for the first 50 notes of 100 users in turn. An iteration is a turn of each server.
// Besides the rates, it gives the CPU time of a page in Riffle and in PostgreSQL, which other work on the machine disturbs less.
func BenchmarkPage(b *testing.B) {
	db := testdb.Postgres(b)
	db.Exec(b, tables)
	member := db.Role(b, "member", "")
	restrict := serve(b, "restrict", db.URL, `@restrict(field: "owner", claim: "sub")`, "")
	session := serve(b, "session", db.Login(b, member).URL, "", `, session: {role: {claim: role}, request.jwt.claims: {claim: "*"}}`)
	tokens := signTokens(b, db, member)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients, DisableCompression: true}}
	defer client.CloseIdleConnections()

	restrict.load(b, client, tokens) // which opens connections, and prepares statements
	session.load(b, client, tokens)
	for b.Loop() {
		for _, s := range []*side{restrict, session} {
			riffle, postgres := s.cpuTimes(b, db)
			start := time.Now()
			s.load(b, client, tokens)
			s.took += time.Since(start)
			riffleNow, postgresNow := s.cpuTimes(b, db)
			s.riffle += riffleNow - riffle
			s.postgres += postgresNow - postgres
		}
	}
	pages := float64(b.N * turn)
	for _, s := range []*side{restrict, session} {
		b.ReportMetric(pages/s.took.Seconds(), s.application+"-pages/s")
		b.ReportMetric(float64(s.riffle.Microseconds())/pages, s.application+"-riffle-µs")
		b.ReportMetric(float64(s.postgres.Microseconds())/pages, s.application+"-postgres-µs")
	}
	b.ReportMetric(100*restrict.took.Seconds()/session.took.Seconds(), "%-of-rate")
	b.ReportMetric(100*float64(restrict.riffle+restrict.postgres)/float64(session.riffle+session.postgres), "%-by-cpu")
	b.ReportMetric(0, "ns/op")
}

func serve(b *testing.B, application, address, rule, session string) *side {
	config := filepath.Join(b.TempDir(), "riffle.yml")
	text := fmt.Sprintf("sources:\n  main: {url: %q%s}\n", address+"&application_name="+application, session)
	systemtest.Must(b, os.WriteFile(config, []byte(text), 0o600))
	return &side{application: application, server: systemtest.Serve(b, systemtest.Options{
		Schema: fmt.Sprintf(schema, rule),
		Flags:  []string{"--config", config, "--schema", "schema.graphqls"},
		Env:    []string{"RIFFLE_JWT_SECRET=" + secret},
	})}
}

// signTokens gives each user a token with about as many claims as Supabase issues.
func signTokens(b *testing.B, db *testdb.DB, role string) []string {
	tokens := make([]string, users)
	for i := range tokens {
		var sub string
		systemtest.Must(b, db.SQL.QueryRow("SELECT md5($1::text)::uuid::text", strconv.Itoa(i)).Scan(&sub))
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
			"sub": sub, "role": role, "aud": "authenticated", "iss": "https://project.example/auth/v1", "session_id": sub,
			"iat": time.Now().Unix(), "exp": time.Now().Add(24 * time.Hour).Unix(), "email": fmt.Sprintf("user%d@example.com", i),
			"phone": "", "aal": "aal1", "is_anonymous": false, "amr": []any{map[string]any{"method": "password", "timestamp": 1714521600}},
			"app_metadata": map[string]any{"provider": "email", "providers": []string{"email"}}, "user_metadata": map[string]any{},
		}).SignedString([]byte(secret))
		systemtest.Must(b, err)
		tokens[i] = "Bearer " + token
	}
	return tokens
}

// load asks for one turn's pages.
func (s *side) load(b *testing.B, client *http.Client, tokens []string) {
	var asked atomic.Int64
	var group sync.WaitGroup
	for range clients {
		group.Go(func() {
			var body bytes.Buffer
			for n := asked.Add(1); n <= turn; n = asked.Add(1) {
				body.Reset()
				err := get(client, s.server.URL+page, tokens[n%users], &body)
				if err != nil || bytes.Count(body.Bytes(), []byte(`"node"`)) != 50 {
					b.Errorf("%v: %.300s", err, &body)
					return
				}
			}
		})
	}
	group.Wait()
}

func get(client *http.Client, address, token string, into io.Writer) error {
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", token)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(into, response.Body)
	return err
}

// cpuTimes returns what the server and its PostgreSQL processes have used so far.
func (s *side) cpuTimes(b *testing.B, db *testdb.DB) (riffle, postgres time.Duration) {
	var backends string
	systemtest.Must(b, db.SQL.QueryRow("SELECT string_agg(pid::text, ' ') FROM pg_stat_activity WHERE application_name = $1", s.application).Scan(&backends))
	return cpuTime(b, strconv.Itoa(s.server.PID())), cpuTime(b, strings.Fields(backends)...)
}

// cpuTime needs Linux.
func cpuTime(b *testing.B, pids ...string) (total time.Duration) {
	for _, pid := range pids {
		threads, _ := filepath.Glob("/proc/" + pid + "/task/*/schedstat") // the pattern is valid
		for _, thread := range threads {
			var nanoseconds time.Duration
			text, err := os.ReadFile(thread)
			systemtest.Must(b, err)
			_, err = fmt.Sscan(string(text), &nanoseconds)
			systemtest.Must(b, err)
			total += nanoseconds
		}
	}
	return total
}
