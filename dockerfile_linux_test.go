package main

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/remote"
)

// TestDockerfile does without a container engine what one would: it runs the build stage's commands on the build's
// context, and then the image's own command, as the image's user, with the result as its root.
func TestDockerfile(t *testing.T) {
	image := buildImage(t)
	bundlePath := filepath.Join(image.root, "etc/ssl/certs/ca-certificates.crt")
	bundle := read(t, bundlePath)
	if !x509.NewCertPool().AppendCertsFromPEM([]byte(bundle)) {
		t.Error("the image has no CA certificates")
	}

	db := testdb.SQLite(t)
	db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY); INSERT INTO items VALUES (7); PRAGMA journal_mode = DELETE")
	service := startService(t)
	app := filepath.Join(image.root, image.workdir)
	write(t, filepath.Join(app, "shop.db"), read(t, db.Name))
	write(t, filepath.Join(app, "riffle.yml"), "source-timeout: 30s\ndrain-delay: 0s\nsources:\n  shop: sqlite:shop.db\n  mail: "+service.URL+"\n")
	write(t, filepath.Join(app, "schema.graphqls"), `type Query { items: ItemConnection! @paginate  letters: LetterConnection! @paginate }
type Item @rows(source: "shop", table: "items") { n: Int! @column(name: "id") }
type Letter @rows(source: "mail", table: "letters") { n: Int! @column(name: "id") }`)
	forbidWrites(t, image.root)

	// The service is trusted only once its authority is in the image's bundle, so that is the one in use.
	address := freeAddress(t)
	settings := []string{"RIFFLE_LISTEN=" + address, "RIFFLE_CURSOR_KEYS=" + strings.Repeat("k", 32), "TZ=Asia/Kathmandu"}
	if out, err := image.command(settings...).CombinedOutput(); err == nil || !strings.Contains(string(out), "unknown authority") {
		t.Fatalf("with a service that nobody vouches for: %v\n%s", err, out)
	}
	write(t, bundlePath, bundle+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw})))

	server := image.command(settings...)
	logged, exited := start(t, server, address)
	got := post(t, "http://"+address+"/graphql", "{ items { nodes { n } } letters { nodes { n } } }")
	if want := `{"data":{"items":{"nodes":[{"n":7}]},"letters":{"nodes":[{"n":8}]}}}`; got != want {
		t.Errorf("got %s, want %s\n%s", got, want, logged)
	}
	if status := read(t, fmt.Sprintf("/proc/%d/status", server.Process.Pid)); !regexp.MustCompile(`CapEff:\s+0+\n`).MatchString(status) {
		t.Errorf("the server has privileges:\n%s", status)
	}
	if err := server.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	<-exited
	if !server.ProcessState.Success() || !strings.Contains(logged.String(), `+05:45","level":"INFO","msg":"stopped"`) {
		t.Errorf("want a clean stop, logged in Kathmandu's time, but got %v:\n%s", server.ProcessState, logged)
	}
}

// image is the last stage of the Dockerfile.
type image struct {
	root, workdir string
	uid, gid      int
	env, args     []string
}

func buildImage(t *testing.T) *image {
	t.Helper()
	built, source := &image{root: t.TempDir()}, t.TempDir()
	copyContext(t, source)
	for line := range strings.Lines(strings.ReplaceAll(read(t, "Dockerfile"), "\\\n", "")) {
		var err error
		switch instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " "); instruction {
		case "RUN":
			cmd := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(rest, " /image/", " "+built.root+"/"))
			cmd.Dir = source
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", line, err, out)
			}
		case "FROM":
			if version, ok := strings.CutPrefix(strings.Fields(rest)[0], "golang:"); ok && !strings.Contains(read(t, "go.mod"), "\ngo "+version) {
				t.Errorf("the image builds with Go %s, and go.mod asks for another", version)
			}
		case "WORKDIR":
			built.workdir = rest
		case "USER":
			_, err = fmt.Sscanf(rest, "%d:%d", &built.uid, &built.gid)
		case "ENV":
			built.env = append(built.env, rest)
		case "ENTRYPOINT", "CMD":
			var words []string
			err = json.Unmarshal([]byte(rest), &words)
			built.args = append(built.args, words...)
		}
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	if built.uid == 0 {
		t.Fatal("the image runs as root")
	}
	return built
}

// copyContext copies the files that .dockerignore lets through.
func copyContext(t *testing.T, to string) {
	t.Helper()
	patterns := strings.Fields(read(t, ".dockerignore"))
	err := filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		ignored := slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(strings.TrimPrefix(pattern, "/"), name)
			if base, atAnyDepth := strings.CutPrefix(pattern, "**/"); atAnyDepth {
				matched, _ = path.Match(base, path.Base(name))
			}
			return matched
		})
		switch {
		case err == nil && ignored && entry.IsDir():
			return filepath.SkipDir
		case err == nil && !ignored && entry.Type().IsRegular():
			write(t, filepath.Join(to, name), read(t, name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// forbidWrites lets nobody without privileges add a file under a root, as a read-only mount would.
func forbidWrites(t *testing.T, root string) {
	t.Helper()
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		t.Cleanup(func() { _ = os.Chmod(name, 0o755) }) // if that fails, so does the folder's removal
		return os.Chmod(name, 0o555)
	})
	if err != nil {
		t.Fatal(err)
	}
}

// command returns the image's command. Anyone but root needs a user namespace to change its root and its user.
func (i *image) command(env ...string) *exec.Cmd {
	process := &syscall.SysProcAttr{Chroot: i.root}
	if os.Geteuid() == 0 {
		process.Credential = &syscall.Credential{Uid: uint32(i.uid), Gid: uint32(i.gid)}
	} else {
		process.Cloneflags = syscall.CLONE_NEWUSER
		process.UidMappings = []syscall.SysProcIDMap{{ContainerID: i.uid, HostID: os.Geteuid(), Size: 1}}
		process.GidMappings = []syscall.SysProcIDMap{{ContainerID: i.gid, HostID: os.Getegid(), Size: 1}}
	}
	return &exec.Cmd{Path: i.args[0], Args: i.args, Dir: i.workdir, Env: slices.Concat(i.env, env), SysProcAttr: process}
}

func startService(t *testing.T) *httptest.Server {
	t.Helper()
	rows, err := memory.New(memory.Table{
		Name: "letters", Columns: []connection.ColumnInfo{{Name: "id", Kind: connection.Int}}, Rows: [][]connection.Value{{connection.IntValue(8)}},
	})
	if err != nil {
		t.Fatal(err)
	}
	service := httptest.NewUnstartedServer(remote.Handler(rows, remote.Table{Name: "letters", Columns: []string{"id"}}))
	service.Config.ErrorLog = log.New(io.Discard, "", 0) // one handshake is meant to fail
	service.StartTLS()
	t.Cleanup(service.Close)
	return service
}
