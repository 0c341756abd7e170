package main

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const module = "github.com/riffle-graphql/riffle"

// publish makes the working files the module's latest version, by sending git to a local copy of them. It returns a
// function that runs commands which see that version, and install into bin.
func publish(t *testing.T, bin string) (version string, run func(dir string, command ...string) string) {
	repository := t.TempDir()
	version = "v0.0.0-test-" + strings.ToLower(rand.Text())
	run = func(dir string, command ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "GOBIN="+bin, "GOFLAGS="+os.Getenv("GOFLAGS")+" -modcacherw", "GOPRIVATE="+module, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL="+os.DevNull,
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", command, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	git := []string{"git", "--git-dir", filepath.Join(repository, ".git"), "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com"}
	run(repository, "git", "init", "--quiet")
	run(".", append(git, "add", ".")...)
	run(".", append(git, "commit", "--quiet", "--message", "test")...)
	run(".", append(git, "tag", version)...)

	// The module cache is shared so that the dependencies need not be built again. This version leaves it.
	cache := run(".", "go", "env", "GOMODCACHE")
	t.Cleanup(func() {
		left, _ := filepath.Glob(filepath.Join(cache, "cache/download", module, "@v", version+".*"))
		for _, path := range append(left, filepath.Join(cache, module+"@"+version)) {
			_ = os.RemoveAll(path)
		}
	})
	return version, run
}

// TestGoInstall installs the command as a user would.
func TestGoInstall(t *testing.T) {
	bin, elsewhere := t.TempDir(), t.TempDir()
	version, run := publish(t, bin)
	run(elsewhere, "go", "install", module+"@"+version)

	riffle := filepath.Join(bin, "riffle")
	if got := run(elsewhere, riffle, "--version"); got != "riffle version "+version {
		t.Errorf("--version printed %q", got)
	}
	schema, err := filepath.Abs("schema/activity.graphqls")
	if err != nil {
		t.Fatal(err)
	}
	if got := run(elsewhere, riffle, "schema", "--schema", schema); !strings.Contains(got, "type ActivityConnection {") {
		t.Errorf("schema printed:\n%s", got)
	}
}
