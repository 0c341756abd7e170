package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
)

// write runs a script on a file, and closes it.
func write(t *testing.T, path, script string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.Exec("PRAGMA synchronous = OFF; " + script)
	must(t, errors.Join(err, db.Close()))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openPath(t *testing.T, path string) *Source {
	t.Helper()
	s, err := Open(t.Context(), "sqlite:"+path)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// readTwice returns the values of items.v, in order, from each of two reads in one call.
func readTwice(t *testing.T, s connection.Source) (string, error) {
	q := &connection.Query{Table: "items", Order: []connection.Key{{Column: connection.Column{Name: "v"}}}}
	rows, err := s.Fetch(t.Context(), []connection.Read{{Query: q, Limit: 8}, {Query: q, Limit: 9}})
	if err != nil {
		return "", err
	}
	return fmt.Sprint(rows[0].Cells, rows[1].Cells), nil
}

func wantValues(t *testing.T, s connection.Source, want string) {
	t.Helper()
	if got, err := readTwice(t, s); err != nil || got != want+" "+want {
		t.Errorf("got %s, %v; want %s twice", got, err, want)
	}
}

func wantRefusal(t *testing.T, s *Source, words string) {
	t.Helper()
	_, failure := readTwice(t, s)
	for _, err := range []error{failure, s.Ping(t.Context())} {
		if !errors.Is(err, connection.ErrMisconfigured) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want a refusal with %q", err, words)
		}
	}
}

const (
	inWAL   = "PRAGMA journal_mode = WAL; "
	numbers = "CREATE TABLE items (v INTEGER PRIMARY KEY); INSERT INTO items VALUES (1), (2)"
	letters = "CREATE TABLE items (v TEXT NOT NULL PRIMARY KEY); INSERT INTO items VALUES ('a')"
)

func TestAReplacedFileIsReadAnew(t *testing.T) {
	for _, mode := range []string{"", inWAL} {
		path := filepath.Join(t.TempDir(), "a.db")
		write(t, path, mode+numbers)
		s := openPath(t, path)
		wantValues(t, s, "[1 2]")
		snapshot, release, err := s.Snapshot(t.Context())
		must(t, err)

		write(t, path+".new", mode+letters) // which has the same schema version
		must(t, os.Rename(path+".new", path))
		wantValues(t, s, "[a]")
		if got, err := readTwice(t, snapshot); !errors.Is(err, errReplaced) {
			t.Errorf("a snapshot of the old file gives %s, %v", got, err)
		}
		release()

		must(t, os.Remove(path))
		wantRefusal(t, s, "there is no file")
		write(t, path, numbers)
		wantValues(t, s, "[1 2]")
	}
}

func TestOneCallNeverMixesTwoFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.db")
	write(t, path, numbers)
	s, done := openPath(t, path), make(chan struct{})
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
				}
				if got, err := readTwice(t, s); err == nil && got != "[1 2] [1 2]" && got != "[a] [a]" {
					t.Errorf("got %s", got)
				}
			}
		})
	}
	defer readers.Wait()
	defer close(done)
	for i := range 20 {
		write(t, path+".new", []string{letters, numbers}[i%2])
		must(t, os.Rename(path+".new", path))
	}
	wantValues(t, s, "[1 2]")
}

func TestTheOldFilesLogIsNotLaidOverTheNew(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.db")
	write(t, path, inWAL+numbers)
	s := openPath(t, path)
	wantValues(t, s, "[1 2]")
	write(t, path, "INSERT INTO items VALUES (3)") // which stays in the log, since the source has the file open
	write(t, path+".new", inWAL+letters)
	must(t, os.Rename(path+".new", path))
	wantRefusal(t, s, "the old file's -wal and -shm files")
	must(t, errors.Join(os.Remove(path+"-wal"), os.Remove(path+"-shm")))
	wantValues(t, s, "[a]")
}
