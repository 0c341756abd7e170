package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

var (
	// step is a block of code, after the words that lead to it.
	step        = regexp.MustCompile("(?s)(.*?)```(\\w+)\n(.*?)```")
	fileToWrite = regexp.MustCompile("Write `(.+)`:\\s*$")
	fileToMend  = regexp.MustCompile("In `(.+)`, replace the `panic` .* and remove the import of `(.+)`:")
)

// TestApplicationFromAnEmptyFolder does what that section of the manual says, in order.
func TestApplicationFromAnEmptyFolder(t *testing.T) {
	_, section, _ := strings.Cut(read(t, "docs/gqlgen.md"), "## From an empty folder\n")
	section, _, _ = strings.Cut(section, "\n## ")
	folder := t.TempDir()
	_, run := publish(t, t.TempDir())
	var url, reply string
	compared := 0
	for _, m := range step.FindAllStringSubmatch(section, -1) {
		words, language, code := m[1], m[2], m[3]
		written, mended := fileToWrite.FindStringSubmatch(words), fileToMend.FindStringSubmatch(words)
		switch {
		case written != nil:
			write(t, filepath.Join(folder, written[1]), code)
		case mended != nil:
			path := filepath.Join(folder, mended[1])
			text := regexp.MustCompile(`panic\(.*\n`).ReplaceAllLiteralString(read(t, path), code)
			write(t, path, strings.Replace(text, "\t\""+mended[2]+"\"\n", "", 1))
		case language == "sh":
			for line := range strings.Lines(code) {
				if command := strings.Fields(line); strings.HasPrefix(line, "./") {
					address := freeAddress(t)
					server := exec.Command(command[0], command[1:]...)
					server.Dir, server.Env = folder, []string{"ADDRESS=" + address}
					start(t, server, address)
					url = "http://" + address
				} else {
					run(folder, command...)
				}
			}
		case language == "graphql":
			reply = post(t, url, code)
		default:
			var want bytes.Buffer
			if err := json.Compact(&want, []byte(code)); err != nil || want.String() != reply {
				t.Errorf("got  %s\nwant %s (%v)", reply, &want, err)
			}
			compared++
		}
	}
	if compared < 2 {
		t.Errorf("the section shows %d replies", compared)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// start runs a server until the test ends, and waits until it listens. It returns what the server prints, and a
// channel that is closed when it has exited.
func start(t *testing.T, server *exec.Cmd, address string) (*testkit.Output, <-chan struct{}) {
	t.Helper()
	out, exited := new(testkit.Output), make(chan struct{})
	server.Stdout, server.Stderr = out, out
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = server.Wait() // its ProcessState has the status
		close(exited)
	}()
	t.Cleanup(func() {
		_ = server.Process.Kill() // it may have exited
		<-exited
	})
	for {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return out, exited
		}
		select {
		case <-exited:
			t.Fatalf("the server stopped:\n%s", out)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func post(t *testing.T, url, query string) string {
	t.Helper()
	body, _ := json.Marshal(map[string]string{"query": query})
	response, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(reply)
}
