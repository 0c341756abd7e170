package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	modernc "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// file is a [driver.Connector] to one file: the first that it finds at its path.
type file struct {
	driver.Connector
	path string
	user int

	mu sync.Mutex
	// identity is nil until the file has been found, and log until a connection has found a -wal file beside it.
	identity, log fs.FileInfo
	// header is open if inWALMode has needed it. Closing a file drops all of the process's locks on it,
	// SQLite's too, so it stays open as long as the pool does.
	header *os.File
}

var escapePath = strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23")

// firstRead makes SQLite open the file, and its log if it has one.
const firstRead = "SELECT 1 FROM sqlite_schema LIMIT 1"

func openFile(path string) (*pool, error) {
	uri := escapePath.Replace(path)
	if strings.HasPrefix(uri, "/") {
		uri = "//" + uri
	}
	connector, err := modernc.NewConnector("file:" + uri + "?mode=ro&_pragma=busy_timeout(5000)")
	if err != nil {
		return nil, err
	}
	f := &file{Connector: connector, path: path, user: os.Geteuid()}
	db := sql.OpenDB(f)
	sqlsource.Size(db, max(4, 2*runtime.GOMAXPROCS(0)))
	return newPool(db, f), nil
}

func (f *file) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	header := f.header
	f.header = nil
	if header == nil {
		return nil
	}
	return header.Close()
}

// replaced reports whether another file is at the path. It fails if none is.
func (f *file) replaced() (bool, error) {
	now, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && now.IsDir():
		return false, fmt.Errorf("%w: there is no file %s; check the path", connection.ErrMisconfigured, f.path)
	case err != nil:
		return false, fmt.Errorf("%w: %w", connection.ErrMisconfigured, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.identity == nil {
		f.identity = now
	}
	return !os.SameFile(f.identity, now), nil
}

// Connect implements [driver.Connector].
func (f *file) Connect(ctx context.Context) (driver.Conn, error) {
	if err := f.checkSame(); err != nil {
		return nil, err
	}
	target, err := filepath.EvalSymlinks(f.path) // SQLite keeps the -wal and -shm files beside this
	if err != nil {
		return nil, err
	}
	if err := f.checkOwner(target); err != nil {
		return nil, err
	}
	conn, err := f.Connector.Connect(ctx)
	if err != nil {
		return nil, unreadable(f.path, err)
	}
	err = f.checkSame()
	if err == nil {
		err = f.openLog(ctx, conn, target)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (f *file) checkSame() error {
	replaced, err := f.replaced()
	if replaced {
		return errReplaced
	}
	return err
}

// openLog reads the file, and notes which log goes with it. From then on, the connection's lock keeps
// the owner from deleting the log.
func (f *file) openLog(ctx context.Context, conn driver.Conn, target string) error {
	_, err := conn.(driver.ExecerContext).ExecContext(ctx, firstRead, nil)
	if c := code(err); (c == codes.SQLITE_CANTOPEN || c == codes.SQLITE_READONLY) && f.inWALMode() {
		return fmt.Errorf("%w: %s is in WAL mode, and its -wal and -shm files can be neither read nor created; "+
			"keep it open in the application that writes it, let this user write to its folder, or run PRAGMA journal_mode = DELETE on it: %w",
			connection.ErrMisconfigured, f.path, err)
	}
	if err != nil {
		return unreadable(f.path, err)
	}
	if log, err := os.Stat(target + "-wal"); err == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.log = log
	}
	return nil
}

// checkOldLog fails if the file has been replaced and its log has not. SQLite cannot tell that a log belongs
// to another file, and would lay the old file's pages over the new one's.
func (f *file) checkOldLog() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	target, err := filepath.EvalSymlinks(f.path)
	if err != nil || f.log == nil {
		return err
	}
	if log, err := os.Stat(target + "-wal"); err == nil && log.Size() > 0 && os.SameFile(log, f.log) {
		return fmt.Errorf("%w: %s has been replaced, but the old file's -wal and -shm files are still beside it, and would corrupt it; delete them",
			connection.ErrMisconfigured, f.path)
	}
	return nil
}

// checkOwner fails if a connection would lock the file's owner out. Even one that only reads creates
// the -wal and -shm files of a database in WAL mode, and leaves them there. They belong to its user,
// and whoever cannot write to them cannot write to the database.
func (f *file) checkOwner(target string) error {
	if ownerCouldWrite(target, f.user) || exists(target+"-wal") && exists(target+"-shm") || !f.inWALMode() {
		return nil
	}
	return fmt.Errorf("%w: %s is in WAL mode and its owner has it closed, so reading it would need -wal and -shm files that the owner "+
		"could not write to; run as the owner, start the application that writes it first, or run PRAGMA journal_mode = DELETE on it",
		connection.ErrMisconfigured, f.path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// inWALMode reads the file's header, whose byte 19 is 2 in WAL mode. A file that cannot be read is
// left for SQLite to report.
func (f *file) inWALMode() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.header == nil {
		header, err := os.Open(f.path)
		if err != nil {
			return false
		}
		f.header = header
	}
	var version [1]byte
	_, err := f.header.ReadAt(version[:], 19)
	return err == nil && version[0] == 2
}

// unreadable marks the errors that trying again cannot help.
func unreadable(path string, err error) error {
	if errors.Is(err, connection.ErrMisconfigured) {
		return err
	}
	switch code(err) {
	case codes.SQLITE_CANTOPEN, codes.SQLITE_NOTADB, codes.SQLITE_PERM, codes.SQLITE_READONLY, codes.SQLITE_CORRUPT:
		return fmt.Errorf("%w: cannot read %s as an SQLite database: %w", connection.ErrMisconfigured, path, err)
	}
	return err
}
