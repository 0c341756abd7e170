//go:build unix

package sqlite

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"
)

func TestAnotherUserLeavesNoFilesThatLockTheOwnerOut(t *testing.T) {
	asStranger := func(script string, mode os.FileMode) (*Source, string) {
		path := filepath.Join(t.TempDir(), "a.db")
		write(t, path, script)
		must(t, os.Chmod(path, mode))
		if os.Geteuid() == 0 { // whom no file can lock out
			must(t, os.Chown(path, 1000, 1000))
		}
		s := openPath(t, path)
		s.pools.current.Load().file.user = os.Geteuid() + 1
		return s, path
	}

	s, path := asStranger(inWAL+numbers, 0o644)
	wantRefusal(t, s, "run as the owner")
	if exists(path+"-wal") || exists(path+"-shm") {
		t.Error("the refusal left files behind")
	}
	owner, err := sql.Open("sqlite", path)
	must(t, err)
	defer owner.Close()
	_, err = owner.Exec("INSERT INTO items VALUES (3)")
	must(t, err)
	wantValues(t, s, "[1 2 3]")

	s, _ = asStranger(numbers, 0o644)
	wantValues(t, s, "[1 2]")
	s, _ = asStranger(inWAL+numbers, 0o666)
	wantValues(t, s, "[1 2]")
}
