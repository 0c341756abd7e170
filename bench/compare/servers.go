package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// server is a running GraphQL server.
type server struct {
	name, address string
	pid           int
	// queries is the folder that has the workloads in its schema's terms.
	queries string
	// cursorAt returns the cursor of a workload's row at a depth.
	cursorAt func(s *server, query string, depth int) string
	// isReady is by default whether it answers a query.
	isReady func() bool
}

const benchSchema = "bench/schema.graphqls"

func (b *bench) run(dir string, command ...string) {
	cmd := exec.CommandContext(b.ctx, command[0], command[1:]...)
	cmd.Dir = dir
	// The developer's own flags may turn optimisation off.
	cmd.Env = append(os.Environ(), "GOFLAGS=-trimpath -buildvcs=false")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", command[0], err, out)
	}
}

func (b *bench) build(name, dir string) string {
	binary := filepath.Join(b.folder, name)
	if _, err := os.Stat(binary); err != nil {
		b.run(dir, "go", "build", "-o", binary, ".")
	}
	return binary
}

// generateAndBuild builds a server whose generated code is not committed.
func (b *bench) generateAndBuild(binary, dir string) string {
	if _, err := os.Stat(binary); err != nil {
		b.run(dir, "go", "generate", "./...")
		b.run(dir, "go", "build", "-tags", "generated", "-o", binary, ".")
	}
	return binary
}

// start runs a command, in which {} is the port to listen on.
func (b *bench) start(s *server, dir string, command ...string) *server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.must(err)
	s.address = listener.Addr().String()
	b.must(listener.Close())
	_, port, _ := strings.Cut(s.address, ":")
	for i := range command {
		command[i] = strings.ReplaceAll(command[i], "{}", port)
	}
	var output bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, &output
	cmd.Env = append(os.Environ(), "PORT="+port, "DATABASE_URL="+b.postgres, "NODE_ENV=production", "GRAPHILE_ENV=production",
		"RIFFLE_CURSOR_KEYS="+strings.Repeat("k", 32))
	b.must(cmd.Start())
	stop := func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	b.Cleanup(stop)
	s.pid = cmd.Process.Pid
	if s.isReady == nil {
		s.isReady = func() bool {
			_, err := s.post("{ __typename }", "")
			return err == nil
		}
	}
	for end := time.Now().Add(time.Minute); time.Now().Before(end) && b.ctx.Err() == nil && s.residentMiB() > 0; time.Sleep(50 * time.Millisecond) {
		if s.isReady() {
			return s
		}
	}
	stop()
	b.Fatalf("%s did not start:\n%s", s.name, &output)
	return nil
}

func (b *bench) riffle(name, schema string, sources ...string) *server {
	return b.serve(b.build("riffle", "."), name, schema, sources...)
}

// serve starts some build of Riffle.
func (b *bench) serve(binary, name, schema string, sources ...string) *server {
	command := []string{binary, "serve", "--schema", schema, "--listen", "127.0.0.1:{}"}
	for _, source := range sources {
		command = append(command, "--source", source)
	}
	return b.start(&server{name: name, queries: "bench/queries", cursorAt: b.walk(100)}, ".", command...)
}

func (b *bench) standalone() *server {
	return b.riffle("Riffle", benchSchema, "main="+b.postgres)
}

// service starts remote.Handler over PostgreSQL, and returns its URL.
func (b *bench) service() string {
	s := &server{name: "The service"}
	s.isReady = func() bool {
		conn, err := net.Dial("tcp", s.address)
		return err == nil && conn.Close() == nil
	}
	return "http://" + b.start(s, ".", b.build("service", "bench/service")).address
}

// application starts the gqlgen application with these variables.
func (b *bench) application(variables ...string) *server {
	command := append(append([]string{"env"}, variables...), b.generateAndBuild(filepath.Join(b.folder, "app"), "bench/app"))
	return b.start(&server{name: "The application", queries: "bench/queries", cursorAt: b.walk(100)}, ".", command...)
}

func (b *bench) ent() *server {
	const dir = "bench/ent"
	folder := b.cached("ent", b.digest(dir, "go.*", "main.go", "gqlgen.yml", "entc/*", "ent/schema/*"), func(folder string) {
		b.generateAndBuild(filepath.Join(folder, "ent"), dir)
	})
	return b.start(&server{name: "ent", queries: dir + "/queries", cursorAt: b.walk(100_000)}, ".", filepath.Join(folder, "ent"))
}

// postGraphile first runs a script of its folder on the database.
func (b *bench) postGraphile(script string) *server {
	const dir = "bench/postgraphile"
	files := []string{".npmrc", "package.json", "package-lock.json", "graphile.config.mjs", "server.mjs"}
	installed := b.cached("postgraphile", b.digest(dir, files...), func(folder string) {
		b.run(dir, slices.Concat([]string{"cp"}, files, []string{folder})...)
		b.run(folder, "npm", "ci", "--no-audit", "--no-fund")
	})
	b.run(dir, "psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", script, b.postgres)
	byOffset := func(s *server, query string, depth int) string {
		return b.lastCursor(s, query, fmt.Sprintf("first: 1, offset: %d", depth-1), "")
	}
	return b.start(&server{name: "PostGraphile", queries: dir + "/queries", cursorAt: byOffset}, installed, "node", "--max-semi-space-size=128", "server.mjs")
}

// walk reaches a depth by paging.
func (b *bench) walk(size int) func(*server, string, int) string {
	return func(s *server, query string, depth int) (cursor string) {
		for ; depth > 0; depth -= size {
			cursor = b.lastCursor(s, query, fmt.Sprint("first: ", min(size, depth)), cursor)
		}
		return cursor
	}
}

var (
	rootCall = regexp.MustCompile(`(?s)query.*?first: 50.*?\)`)
	cursors  = regexp.MustCompile(`"cursor":"([^"]+)"}]`)
	resident = regexp.MustCompile(`VmRSS:\s+(\d+)`)
)

func (b *bench) lastCursor(s *server, query, size, after string) string {
	// ent makes a cursor of the sort's column only if that is selected.
	reply, err := s.post(strings.Replace(rootCall.FindString(query), "first: 50", size, 1)+" { edges { node { createdAt ...on Order { shippedAt } } cursor } } }", after)
	b.must(err)
	match := cursors.FindSubmatch(reply[max(len(reply)-1000, 0):])
	if match == nil {
		b.Fatalf("%s has too few rows; is the scale right?", s.name)
	}
	return string(match[1])
}

// residentMiB is 0 once the process has ended.
func (s *server) residentMiB() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	match := resident.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kib, _ := strconv.Atoi(string(match[1]))
	return (kib + 1023) / 1024
}
