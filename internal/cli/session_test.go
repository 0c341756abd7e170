package cli

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// What a Supabase project has before its owner adds anything.
const supabaseProject = `
CREATE ROLE anon NOLOGIN; CREATE ROLE authenticated NOLOGIN; CREATE ROLE service_role NOLOGIN BYPASSRLS;
CREATE SCHEMA auth; GRANT USAGE ON SCHEMA auth TO anon, authenticated, service_role;
CREATE FUNCTION auth.uid() RETURNS uuid STABLE LANGUAGE sql
	AS $$SELECT (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub')::uuid$$;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated, service_role;`

const (
	ada         = "00000000-0000-4000-8000-00000000000a"
	bo          = "00000000-0000-4000-8000-00000000000b"
	tokenSecret = "a secret for the tokens of these tests"
)

var roleNames = regexp.MustCompile(`\b(anon|authenticated|service_role|riffle_login)\b`)

// supabase sets up what the page on access says, with a prefix on the name of each role.
func supabase(t *testing.T) (db *testdb.DB, prefix string) {
	_, section, _ := strings.Cut(contentOf(t, "../../docs/access.md"), "### With Supabase")
	db = testdb.Postgres(t)
	prefix = db.Name + "_"
	blocks := map[string]string{}
	for _, block := range codeBlocks.FindAllStringSubmatch(section, -1) {
		blocks[block[1]] += roleNames.ReplaceAllString(block[2], prefix+"$1")
	}
	db.Exec(t, roleNames.ReplaceAllString(supabaseProject, prefix+"$1")+blocks["sql"]+
		"INSERT INTO notes (owner, body, shared) VALUES ('"+ada+"', 'of Ada', false), ('"+bo+"', 'of Bo', false), ('"+bo+"', 'for all', true)")
	address, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	address.User = url.UserPassword(prefix+"riffle_login", "choose one")
	t.Setenv("DATABASE_URL", address.String())
	t.Setenv("SUPABASE_URL", "https://project.example")
	t.Setenv("RIFFLE_JWT_SECRET", tokenSecret)
	// The page says to leave this line out where tokens are signed with a secret.
	workIn(t, map[string]string{"riffle.yml": regexp.MustCompile(`(?m)^jwks-url:.*\n`).ReplaceAllString(blocks["yaml"], "")})
	finishes(t, 0, "init")
	return db, prefix
}

func TestTheSupabaseSetUp(t *testing.T) {
	_, prefix := supabase(t)
	if schema := contentOf(t, "schema.graphqls"); strings.Contains(schema, "row security") {
		t.Errorf("a source with a session drew a warning:\n%s", schema)
	}
	mentions(t, finishes(t, 0, "check"), "indexed", "0 warnings")
	address := serving(t, "serve")
	notesOf := func(sub, role string) string {
		request, _ := http.NewRequest(http.MethodGet, address+"/graphql?query="+url.QueryEscape("{ notes { nodes { body } } }"), nil)
		if role != "" {
			token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
				"sub": sub, "role": prefix + role, "aud": prefix + "authenticated", "iss": "https://project.example/auth/v1",
				"exp": time.Now().Add(time.Hour).Unix(),
			}).SignedString([]byte(tokenSecret))
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	mentions(t, notesOf("", ""), `[{"body":"for all"}]`)
	mentions(t, notesOf(ada, "authenticated"), `[{"body":"of Ada"},{"body":"for all"}]`)
	mentions(t, notesOf(bo, "authenticated"), `[{"body":"of Bo"},{"body":"for all"}]`)
	mentions(t, notesOf(bo, "service_role"), "UNAUTHENTICATED")
}

func TestExportsUnderASession(t *testing.T) {
	db, prefix := supabase(t)
	notes := func(status int, flags ...string) string {
		t.Helper()
		return finishes(t, status, append([]string{"export", "notes", "--fields=body"}, flags...)...)
	}
	asAda := `--claims={"sub": "` + ada + `", "role": "` + prefix + `authenticated"`
	owner := "--source=main=" + db.URL

	mentions(t, notes(1), "has a session", "--claims", "--unrestricted")
	for _, flags := range [][]string{{asAda + "}"}, {asAda + "}", "--snapshot"}} {
		if got := notes(0, flags...); !strings.Contains(got, "{\"body\":\"of Ada\"}\n{\"body\":\"for all\"}\n") || strings.Contains(got, "of Bo") {
			t.Errorf("%v gave:\n%s", flags, got)
		}
	}
	mentions(t, notes(1, `--claims={"role": "none"}`), "role", "correct the claims")

	// A policy may read any claim, so a change to any starts the export again.
	notes(0, asAda+"}", "--out=notes.ndjson")
	mentions(t, notes(1, asAda+`, "org": 7}`, "--out=notes.ndjson"), "session of main")

	// Every row or none: never those that the login role happens to see.
	mentions(t, notes(1, "--unrestricted"), "read as its login role")
	db.Exec(t, "GRANT SELECT ON notes TO "+prefix+"riffle_login")
	mentions(t, notes(1, "--unrestricted"), "row-level security")
	mentions(t, notes(1, "--unrestricted", "--snapshot"), "row-level security")
	mentions(t, notes(0, "--unrestricted", owner), "of Ada", "of Bo", "for all")

	mentions(t, finishes(t, 1, "export", "notes", "--into=copies.feed", "--unrestricted", owner, "--source=copies="+db.URL), "has a session")
	schema := `type Query { notes: NoteConnection! @paginate(readModel: "copies.feed") }  type Note @rows(source: "main", table: "notes") { body: String! }`
	if err := os.WriteFile("schema.graphqls", []byte(schema), 0o644); err != nil {
		t.Fatal(err)
	}
	mentions(t, finishes(t, 1, "check", "--source=copies="+db.URL), "has a session", "remove readModel")
}

func TestRowSecurityWithoutASessionDrawsAWarning(t *testing.T) {
	db, _ := supabase(t)
	const schema = `type Query { notes: NoteConnection! @paginate }  type Note @rows(source: "main", table: "notes") RULE { body: String! }`
	workIn(t, map[string]string{
		"open.graphqls":  strings.Replace(schema, "RULE", "", 1),
		"ruled.graphqls": strings.Replace(schema, "RULE", `@restrict(where: "shared")`, 1),
		"sqlite.yml":     "sources:\n  main: {url: 'sqlite:a.db', session: {role: anon}}",
	})
	owner := "--source=main=" + db.URL
	finishes(t, 0, "init", owner)
	mentions(t, contentOf(t, "schema.graphqls"), "# This table has row security")
	mentions(t, finishes(t, 0, "check", "--schema=open.graphqls", owner), "every caller sees every row; give the source a session")
	mentions(t, finishes(t, 0, "check", "--schema=ruled.graphqls", owner), "0 warnings")
	mentions(t, finishes(t, 1, "check", "--config=sqlite.yml"), "only PostgreSQL takes a session")
}

func TestCheckJudgesUnderTheCallersRole(t *testing.T) {
	db, prefix := supabase(t)
	db.Exec(t, "ALTER TABLE notes ADD price numeric NOT NULL DEFAULT 0; CREATE INDEX ON notes (price, id); CREATE INDEX ON notes (body, id)")
	schema := `type Query { notes: NoteConnection! @paginate(sort: "S") }  enum S { PRICE @sort(by: "price")  BODY @sort(by: "body") }
		type Note @rows(source: "main", table: "notes") { body: String!  price: Decimal! }`
	if err := os.WriteFile("schema.graphqls", []byte(schema), 0o644); err != nil {
		t.Fatal(err)
	}
	// The login role is a superuser here, and would seek by either.
	check := strings.Join(strings.Fields(finishes(t, 0, "check", "--source=main="+db.URL)), " ")
	mentions(t, check, "PRICE main.notes scan", "BODY main.notes indexed")

	db.Exec(t, "REVOKE "+prefix+"anon FROM "+prefix+"riffle_login")
	mentions(t, finishes(t, 1, "check"), "is not granted to it")
}

func TestExplainRunsAsTheCaller(t *testing.T) {
	_, prefix := supabase(t)
	if err := os.WriteFile("notes.graphql", []byte("{ notes { nodes { body } } }"), 0o644); err != nil {
		t.Fatal(err)
	}
	explained := finishes(t, 0, "explain", "notes.graphql", "--json", `--claims={"sub": "`+ada+`", "role": "`+prefix+`authenticated"}`)
	mentions(t, strings.Join(strings.Fields(explained), ""), `"examined":3`, `"returned":2`)

	t.Setenv("RIFFLE_CURSOR_KEYS", tokenSecret)
	mentions(t, finishes(t, 1, "serve", "--explain", "--listen=:0"), "listen on loopback")
}
