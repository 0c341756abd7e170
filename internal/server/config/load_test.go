package config

import (
	"context"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/urfave/cli/v3"
	"golang.org/x/text/encoding/unicode"
)

// inFolder moves to a new folder that holds some files, away from the developer's own variables.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "RIFFLE_") {
			t.Setenv(name, "")
		}
	}
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func load(groups Group, args ...string) (c *Config, err error) {
	command := &cli.Command{Flags: Flags(groups), Action: func(_ context.Context, cmd *cli.Command) error {
		c, err = Load(cmd, groups)
		return err
	}}
	err = command.Run(context.Background(), append([]string{"riffle"}, args...))
	return c, err
}

func mustLoad(t *testing.T, args ...string) *Config {
	t.Helper()
	c, err := load(All, args...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Prefix{})); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestFlagThenVariableThenFileThenDefault(t *testing.T) {
	inFolder(t, map[string]string{DefaultFile: "max-depth: 3\nmax-list: 3\nmax-cost: 3\ngraphiql: no\nmetrics: false\nallowed-hosts: [file]"})
	t.Setenv("RIFFLE_MAX_DEPTH", "2")
	t.Setenv("RIFFLE_MAX_LIST", "2")
	t.Setenv("RIFFLE_ALLOWED_HOST", "One, two")
	c := mustLoad(t, "--max-depth", "1", "--metrics", "--introspection=false")
	same(t, []int{c.Limits.MaxDepth, c.Limits.MaxList, c.Limits.MaxCost, c.Limits.MaxErrors}, []int{1, 2, 3, 20})
	same(t, []bool{c.HTTP.Metrics, c.HTTP.Introspection, c.HTTP.GraphiQL}, []bool{true, false, false})
	same(t, c.HTTP.AllowedHosts, []string{"one", "two"})
}

func TestSourcesOfFlagsAndFileCombine(t *testing.T) {
	inFolder(t, map[string]string{
		"conf/other.yml":        "sources:\n  a: sqlite:a.db\n  b: {url: '${RIFFLE_TEST_UNSET}', timeout: 1s, headers: {X-Key: 007}}",
		"conf/" + DefaultSchema: "",
	})
	t.Setenv("RIFFLE_CONFIG", "conf/other.yml")
	c := mustLoad(t, "--source", "b=http://b/", "--source", "c=postgres://h1,h2/db?sslmode=require")
	same(t, c.Sources, []Source{
		{Name: "b", URL: "http://b/", Timeout: time.Second, Headers: map[string]string{"X-Key": "007"}},
		{Name: "c", URL: "postgres://h1,h2/db?sslmode=require", Timeout: 2 * time.Second},
		{Name: "a", URL: "sqlite:conf/a.db", Timeout: 2 * time.Second},
	})
	same(t, c.Schema, []string{"conf/" + DefaultSchema})
}

func TestVariablesExpandAsText(t *testing.T) {
	const awkward = "p: #'\"${X}"
	for text, want := range map[string]string{
		"a${FULL}b": "a" + awkward + "b", "${EMPTY}x": "x", "${EMPTY:-d}": "d", "${RIFFLE_TEST_UNSET:-d:1}": "d:1",
		"$${FULL}": "${FULL}", "pa$$word$FULL": "pa$$word$FULL",
	} {
		inFolder(t, map[string]string{DefaultFile: "sources:\n  a: " + text})
		t.Setenv("FULL", awkward)
		t.Setenv("EMPTY", "")
		same(t, mustLoad(t).Sources[0].URL, want)
	}
}

func TestCommandNeedsOnlyTheVariablesOfItsGroups(t *testing.T) {
	inFolder(t, map[string]string{DefaultFile: "schema: s.graphqls\nsources:\n  a: ${RIFFLE_TEST_UNSET}"})
	t.Setenv(cursorKeysVariable, "short")
	c, err := load(Schema)
	if err != nil {
		t.Fatal(err)
	}
	same(t, c.Schema, []string{"s.graphqls"})
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	const clean = "sources:\n  main: postgres://h/db\nmax-body: 2MiB\ngraphiql: false\ntrusted-proxies:\n  - 10.0.0.0/8\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	want := Default()
	want.File, want.Sources = DefaultFile, []Source{{Name: "main", URL: "postgres://h/db", Timeout: 2 * time.Second}}
	want.Limits.MaxBody, want.HTTP.GraphiQL, want.HTTP.DrainDelay = 2<<20, false, 0
	want.HTTP.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	for name, text := range map[string]string{
		"clean":            clean,
		"Windows":          "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"pasted":           strings.ReplaceAll(clean, " ", "\u00a0"),
		"UTF-16":           wide,
		"trailing spaces":  strings.ReplaceAll(clean, "\n", "  \n\n"),
		"no final newline": strings.TrimSpace(clean),
		"markers":          "# Settings\n---\n" + clean + "...\n",
		"empty keys":       clean + "cors-origins:\nlisten: ~\n",
		"quotes":           "'sources':\n    \"main\": 'postgres://h/db' # ours\nmax-body: \"2 MiB\"\ngraphiql: 'False'\ntrusted-proxies: 10.1.2.3/8",
		"JSON":             `{"sources": {"main": {"url": "postgres://h/db"}}, "max-body": 2097152, "graphiql": false, "trusted-proxies": ["10.0.0.0/8"]}`,
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{DefaultFile: text})
			same(t, mustLoad(t), want)
		})
	}
}

func TestMistakesNameCauseAndRemedyButNoSecret(t *testing.T) {
	for _, c := range []struct{ file, flags, variable, want string }{
		{file: "\nmax_dept: 3", want: `riffle.yml:2: unknown key "max_dept"; did you mean "max-depth"?`},
		{file: "source: {a: x}", want: `did you mean "sources"?`},
		{file: "sources:\n  a: {url: x, password: hunter2}", want: "the keys here are url, headers, timeout"},
		{file: "sources:\n  a: postgres://u:hunter2@${RIFFLE_TEST_UNSET}/", want: "riffle.yml:2: sources.a needs RIFFLE_TEST_UNSET"},
		{file: "sources:\n  a: x${hunter2", want: "write $${"},
		{file: "sources:\n  a:", want: `source "a" has no URL`},
		{file: "sources:\n  - postgres://u:hunter2@h/", want: "`name: value`"},
		{file: "sources:\n  a: 'postgres://u:hunter2@h/", want: "riffle.yml:2: not valid YAML"},
		{file: "sources:\n\ta: hunter2", want: "indent with spaces"},
		{file: "sources:\n  a: {url: x, headers: {A: \"hunter2\\nB: c\"}}", want: "HTTP cannot carry"},
		{file: "sources:\n  a:\n    url: x\n    session:", want: "riffle.yml:4: sources.a.session is empty"},
		{file: "sources:\n  a: {url: x, session: {search_path: hunter2}}", want: "a name with a dot"},
		{file: "sources:\n  a: {url: x, session: {role: none}}", want: "cannot be a caller's role"},
		{file: "sources:\n  a: {url: x, session: {role: ''}}", want: "role is empty"},
		{file: "sources:\n  a: {url: x, session: {role: {default: anon}}}", want: "names no claim"},
		{file: "sources:\n  a: {url: x, session: {role: {claim: '*'}}}", want: "it cannot be the role"},
		{file: "sources:\n  a: {url: x, session: {role: {claim: role, allow: []}}}", want: "allows no value"},
		{file: "sources:\n  a: {url: x, session: {role: {claim: role, alow: [a]}}}", want: `did you mean "allow"?`},
		{file: "jwt-secret: hunter2", want: jwtSecretVariable},
		{file: "max-depth: 1\nmax-depth: 2", want: "riffle.yml:2"},
		{file: "max-depth: 1\n---\nmax-list: 2", want: "second YAML document"},
		{file: "max-depth: [1, 2]", want: "single value"},
		{file: "max-depth: 0\nmax-body: 1,5MB", want: "such as 5000\nriffle.yml:2: max-body must be a size"},
		{flags: "--source postgres://u:hunter2@h/?a=b", want: "--source must be NAME=URL"},
		{flags: "--source a=x --source a=y", want: `names "a" twice`},
		{flags: "--source-timeout 2", want: "with a unit"},
		{flags: "--listen 8080", want: "HOST:PORT"},
		{flags: "--cors-origin app.example.com", want: "a scheme and a host"},
		{flags: "--trusted-proxy nginx", want: "IP address"},
		{flags: "--config none.yml", want: "none.yml"},
		{flags: "--jwks-url https://idp.example/keys", want: "needs both jwt-issuer and jwt-audience"},
		{flags: "--jwks-url https://idp.example/keys --jwt-client a", want: "needs both jwt-issuer"},
		{flags: "--jwks-url https://idp.example/keys --jwt-issuer a --jwt-client ,", want: "set jwt-client"},
		{flags: "--jwt-client a", want: "need jwks-url or"},
		{flags: "--jwt-issuer a", want: "need jwks-url or"},
		{variable: "RIFFLE_RATE_LIMIT", want: "RIFFLE_RATE_LIMIT must be a number"},
		{variable: cursorKeysVariable, want: "key 1 of RIFFLE_CURSOR_KEYS is shorter than 32"},
		{variable: jwtSecretVariable, want: "RIFFLE_JWT_SECRET is shorter than 32"},
	} {
		t.Run(c.want, func(t *testing.T) {
			inFolder(t, map[string]string{DefaultFile: c.file})
			if c.variable != "" {
				t.Setenv(c.variable, "hunter2")
			}
			_, err := load(All, strings.Fields(c.flags)...)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestSecrets(t *testing.T) {
	inFolder(t, nil)
	a, b := strings.Repeat("a", 32), strings.Repeat("b", 32)
	t.Setenv(cursorKeysVariable, a+", "+b+"\n")
	t.Setenv(jwtSecretVariable, a+"\n")
	c := mustLoad(t)
	same(t, c.CursorKeys, []string{a, b})
	same(t, c.Auth.Secret, a)
}

func TestDrainDelayIsOffOnLoopbackUnlessSet(t *testing.T) {
	inFolder(t, nil)
	for flags, want := range map[string]time.Duration{
		"": 0, "--listen [::1]:80": 0, "--listen localhost:80": 0, "--listen :80": 5 * time.Second, "--drain-delay 1s": time.Second,
	} {
		same(t, mustLoad(t, strings.Fields(flags)...).HTTP.DrainDelay, want)
	}
}

// FuzzFile checks that any file is read, or refused with its name.
func FuzzFile(f *testing.F) {
	f.Add("sources:\n  a: &x ${A:-b}\n  b: {url: *x, timeout: 1s, headers: {A: b}}\ncors-origins: ['*']\n")
	f.Add("%YAML 1.2\n---\nschema:\n  - |\n    a\nmax-body: !!str 1MiB\n? listen\n: ':80'\n<<: *y\n")
	f.Fuzz(func(t *testing.T, text string) {
		l := loader{Config: Default(), needed: All, given: map[string]bool{}}
		l.File = DefaultFile
		l.parseFile([]byte(text))
		for _, err := range l.mistakes {
			if !strings.HasPrefix(err.Error(), DefaultFile) {
				t.Errorf("%q does not name the file", err)
			}
		}
	})
}

func TestClientsStandInForAnAudience(t *testing.T) {
	inFolder(t, map[string]string{DefaultFile: "jwks-url: https://idp.example/keys\njwt-issuer: idp\njwt-clients: [web, mobile]"})
	same(t, mustLoad(t).Auth.Clients, []string{"web", "mobile"})
}

func TestMaxMemoryMakesRoomForMaxReplyUnlessSet(t *testing.T) {
	inFolder(t, nil)
	same(t, mustLoad(t, "--max-reply", "1MiB").Limits.MaxMemory, 512<<20)
	same(t, mustLoad(t, "--max-reply", "64MiB").Limits.MaxMemory, 1<<30)
	same(t, mustLoad(t, "--max-reply", "64MiB", "--max-memory", "128MiB").Limits.MaxMemory, 128<<20)
	if _, err := load(All, "--max-memory", "1MiB"); err == nil || !strings.Contains(err.Error(), "64MiB or more") {
		t.Errorf("too little memory gave %v", err)
	}
}
