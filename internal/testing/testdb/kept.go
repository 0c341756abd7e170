package testdb

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// Kept returns a database whose files are in a folder, and outlive the test. A later call with the same engine and
// folder finds the same rows. It has a server of its own, and only one may use the folder at a time.
func Kept(t testing.TB, engine, folder string) *DB {
	t.Helper()
	must(t, os.MkdirAll(folder, 0o700))
	switch engine {
	case "postgres":
		s, err := startKeptPostgres(folder)
		must(t, err)
		t.Cleanup(func() { s.stop(syscall.SIGINT); s.remove() }) // the signal of a clean shutdown
		return postgresDB(t, s, "postgres")
	case "mysql":
		s, err := startMySQL(folder)
		must(t, err)
		t.Cleanup(func() { s.stop(syscall.SIGTERM); s.remove() })
		must(t, s.administer(t.Context(), "CREATE DATABASE IF NOT EXISTS kept CHARACTER SET utf8mb4"))
		return mysqlDB(t, s, "kept")
	case "sqlite":
		return sqliteIn(t, folder)
	}
	t.Fatalf("testdb: unknown engine %q; use one of %v", engine, Engines)
	return nil
}

func startKeptPostgres(folder string) (*server, error) {
	s, bin, err := newPostgres()
	if err != nil {
		return nil, err
	}
	filled, err := s.keepDataIn(folder)
	if err != nil {
		return nil, err
	}
	prepare := initializePostgres
	if filled {
		prepare = renewPassword
	}
	if err := prepare(s, bin); err != nil {
		return nil, err
	}
	return s, s.start()
}

// renewPassword replaces the password of the process that last used the data.
func renewPassword(s *server, bin string) error {
	if err := s.write("password.sql", fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'\n", user, password)); err != nil {
		return err
	}
	return s.run("sh", "-c", `exec "$0" --single -D data postgres <password.sql`, filepath.Join(bin, "postgres"))
}

// keepDataIn makes the server's data a link to a folder, if one is named. It reports whether that has files already.
func (s *server) keepDataIn(folder string) (filled bool, err error) {
	if folder == "" {
		return false, nil
	}
	if s.owner != nil {
		if err := os.Chown(folder, int(s.owner.Uid), int(s.owner.Gid)); err != nil {
			return false, err
		}
	}
	files, err := os.ReadDir(folder)
	if err != nil {
		return false, err
	}
	return len(files) > 0, os.Symlink(folder, s.path("data"))
}
