package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// pool is the connections to one file, with what has been learned of its rows.
type pool struct {
	db *sql.DB
	// file is nil if the pool is the application's.
	file     *file
	prepared prepared
	changes  changes
	findings findings
}

func newPool(db *sql.DB, f *file) *pool {
	return &pool{db: db, file: f, prepared: prepared{db: db}, changes: changes{writable: f == nil}}
}

func (p *pool) close() error {
	p.prepared.close()
	if p.file == nil {
		return nil
	}
	return errors.Join(p.db.Close(), p.file.close())
}

// pools runs queries on the pool of the file that was last seen at a path. An open connection goes on
// reading a file that has been replaced, so each file has a pool of its own.
type pools struct {
	current atomic.Pointer[pool]
	mu      sync.Mutex // held to replace or close the pool
	closed  bool
}

var errReplaced = errors.New("the SQLite file was replaced during the read")

func (p *pools) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return p.current.Load().prepared.QueryContext(ctx, query, args...)
}

func (p *pools) anyRow(ctx context.Context, t *sqlsource.Table, condition string) (bool, error) {
	on := p.current.Load()
	version, err := on.changes.look(ctx, on.db, t, &on.findings.latest)
	if err != nil {
		return false, err
	}
	return on.findings.anyRow(ctx, engine{&on.prepared}, t, condition, version)
}

// follow returns the pool of the file that is at the path now. It calls forget before it changes pools.
func (p *pools) follow(forget func()) (*pool, error) {
	old := p.current.Load()
	if old.file == nil {
		return old, nil
	}
	replaced, err := old.file.replaced()
	if err != nil || !replaced {
		return old, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := p.current.Load(); now != old || p.closed {
		return now, nil
	}
	if err := old.file.checkOldLog(); err != nil {
		return nil, err
	}
	next, err := openFile(old.file.path)
	if err != nil {
		return nil, err
	}
	_ = old.close() // first, since closing a shared -shm file would drop the new connections' locks on it
	forget()
	p.current.Store(next)
	return next, nil
}

func (p *pools) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	return p.current.Load().close()
}

// transaction is the connection of a snapshot. It shares descriptions with its source, which are those
// of another file once the source has changed pools.
type transaction struct {
	conn  *sql.Conn
	pool  *pool
	pools *pools
}

func (t transaction) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if t.pools.current.Load() != t.pool {
		return nil, errReplaced
	}
	return t.conn.QueryContext(ctx, query, args...)
}
