// Package systemtest runs the riffle command as a process of its own, over real databases and services
// that a test can break, and looks at it only from outside: HTTP, logs, signals and the exit status.
package systemtest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/cli"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// Key is the cursor key of a server whose Options do not give one.
const Key = "a cursor key that is only for these tests"

// patience is for what should happen at once, on a machine that may be very busy.
const patience = 2 * time.Minute

const asCommand = "SYSTEMTEST_AS_RIFFLE"

// Main is a TestMain that lets the test binary stand in for riffle, so that -race covers the server too.
func Main(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Run(context.Background(), os.Args, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

// Options say what to serve.
type Options struct {
	// Program is the path of riffle. The default is the test binary, which needs [Main].
	Program string
	Schema  string
	// Sources holds URLs by name.
	Sources map[string]string
	Flags   []string
	Env     []string
}

// Server is a running riffle serve. When the test ends it is stopped, and must exit with 0.
type Server struct {
	*Client
	process *os.Process
	log     *testkit.Output
	ended   chan struct{}
	exit    error
}

var announcement = regexp.MustCompile(`"graphql":"(http://[^"]+)/graphql"`)

// Serve starts a server on a free port, and waits until it listens.
func Serve(t testing.TB, options Options) *Server {
	t.Helper()
	s := launch(t, options)
	if s.Client == nil {
		t.Fatalf("riffle ended with %v:\n%s", s.exit, s.Log())
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil || t.Failed() {
			log := s.Log()
			t.Errorf("riffle ended with %v. The end of its log:\n%s", err, log[max(0, len(log)-4000):])
		}
	})
	return s
}

// Refusal returns the log of a server that must not start.
func Refusal(t testing.TB, options Options) string {
	t.Helper()
	s := launch(t, options)
	if s.Client != nil || s.exit == nil {
		t.Fatalf("riffle did not refuse to start:\n%s", s.Log())
	}
	return s.Log()
}

// launch returns a server that listens or has ended.
func launch(t testing.TB, options Options) *Server {
	t.Helper()
	dir := t.TempDir()
	Must(t, os.WriteFile(filepath.Join(dir, "schema.graphqls"), []byte(options.Schema), 0o600))
	args := []string{"serve", "--listen", "127.0.0.1:0"}
	for name, url := range options.Sources {
		args = append(args, "--source", name+"="+url)
	}
	if options.Program == "" {
		var err error
		options.Program, err = os.Executable()
		Must(t, err)
	}
	s := &Server{log: &testkit.Output{}, ended: make(chan struct{})}
	cmd := exec.Command(options.Program, append(args, options.Flags...)...)
	cmd.Dir = dir
	cmd.Stdout = s.log
	cmd.Stderr = s.log
	// The developer's own RIFFLE_ and OTEL_ variables stay out. The race detector would pause before exit.
	cmd.Env = append([]string{asCommand + "=1", "RIFFLE_CURSOR_KEYS=" + Key, "GORACE=atexit_sleep_ms=0"}, options.Env...)
	Must(t, cmd.Start())
	s.process = cmd.Process
	go func() {
		s.exit = cmd.Wait()
		close(s.ended)
	}()
	t.Cleanup(func() { _ = s.process.Kill() }) // it has ended, unless the test failed
	Eventually(t, "riffle listens or ends", func() bool {
		if found := announcement.FindStringSubmatch(s.Log()); found != nil {
			s.Client = NewClient(found[1])
		}
		select {
		case <-s.ended:
			return true
		default:
			return s.Client != nil
		}
	})
	return s
}

// PID returns the ID of the server's process.
func (s *Server) PID() int { return s.process.Pid }

// Terminate sends SIGTERM. A second one would end the process at once.
func (s *Server) Terminate() { _ = s.process.Signal(syscall.SIGTERM) } // it may have ended

// Reload sends SIGHUP.
func (s *Server) Reload() error { return s.process.Signal(syscall.SIGHUP) }

// Wait returns how the process ended.
func (s *Server) Wait() error {
	kill := time.AfterFunc(patience, func() { _ = s.process.Kill() }) // which the exit status shows
	defer kill.Stop()
	<-s.ended
	s.http.CloseIdleConnections()
	return s.exit
}

// Stop drains the server, and returns how it ended.
func (s *Server) Stop() error {
	s.http.CloseIdleConnections()
	s.Terminate()
	return s.Wait()
}

// Log returns all that the server has written.
func (s *Server) Log() string { return s.log.String() }

// Metric returns the value of a series, such as riffle_breaker_open{source="orders"}, or 0 if there is none.
func (s *Server) Metric(t testing.TB, series string) float64 {
	t.Helper()
	_, text := s.Get(t, "/metrics")
	_, rest, found := strings.Cut(text, "\n"+series+" ")
	if !found {
		return 0
	}
	line, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(line, 64)
	Must(t, err)
	return value
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	testkit.Poll{Every: 25 * time.Millisecond, Limit: patience}.Until(t, what, holds)
}

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
