package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

func TestMain(m *testing.M) {
	// The developer's own settings must not reach the command.
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "RIFFLE_") && !strings.HasPrefix(name, "RIFFLE_TEST_") {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

// workIn moves the test to a new folder that holds the files.
func workIn(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// finishes runs a command to its end, which must have this status, and returns all that it printed.
func finishes(t *testing.T, status int, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out testkit.Output
	if got := Run(ctx, append([]string{"riffle"}, args...), &out, &out); got != status {
		t.Fatalf("riffle %s exited with %d, want %d:\n%s", strings.Join(args, " "), got, status, &out)
	}
	return out.String()
}

func mentions(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

var listening = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// serving starts a command that serves until the test ends, and returns its address.
func serving(t *testing.T, args ...string) string {
	t.Helper()
	address, _ := servingLogged(t, args...)
	return address
}

// servingLogged is serving, and also returns what the server prints.
func servingLogged(t *testing.T, args ...string) (string, *testkit.Output) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	var out testkit.Output
	ended := make(chan int, 1)
	go func() {
		ended <- Run(ctx, append(append([]string{"riffle"}, args...), "--listen", "127.0.0.1:0"), &out, &out)
	}()
	for {
		if address := listening.FindString(out.String()); address != "" {
			t.Cleanup(func() {
				http.DefaultClient.CloseIdleConnections()
				if cancel(); <-ended != 0 {
					t.Errorf("the server did not stop cleanly:\n%s", &out)
				}
			})
			return address, &out
		}
		select {
		case status := <-ended:
			cancel()
			t.Fatalf("riffle %s exited with %d:\n%s", strings.Join(args, " "), status, &out)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func answer(t *testing.T, address, query string) string {
	t.Helper()
	body, _ := json.Marshal(map[string]string{"query": query})
	response, err := http.Post(address+"/graphql", "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var reply bytes.Buffer
	if _, err := reply.ReadFrom(response.Body); err != nil {
		t.Fatal(err)
	}
	return reply.String()
}
