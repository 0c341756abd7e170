package sqlite

import (
	"context"
	"database/sql"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// inspector is an engine that is also an [sqlsource.Inspector].
type inspector struct {
	engine
	anyRow func(ctx context.Context, t *sqlsource.Table, condition string) (bool, error)
}

func (i inspector) AnyRow(ctx context.Context, t *sqlsource.Table, condition string) (bool, error) {
	return i.anyRow(ctx, t, condition)
}

// findings keeps the answers of AnyRow, each with the version of the data that it holds for.
type findings struct {
	byQuery sync.Map
	// latest is the newest version that anyone has seen. A scan that starts now holds for it.
	latest atomic.Int64
}

type finding struct {
	turn         chan struct{} // held during a scan, so that readers share it
	known, found bool
	version      int64
}

// anyRow scans the table, unless it has been scanned since the data reached a version.
func (f *findings) anyRow(ctx context.Context, e engine, t *sqlsource.Table, condition string, version int64) (bool, error) {
	query := "SELECT 1 FROM " + t.SQL + " WHERE " + condition + " LIMIT 1"
	kept, ok := f.byQuery.Load(query)
	if !ok {
		kept, _ = f.byQuery.LoadOrStore(query, &finding{turn: make(chan struct{}, 1)})
	}
	last := kept.(*finding)
	select {
	case last.turn <- struct{}{}:
		defer func() { <-last.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if last.known && last.version >= version {
		return last.found, nil
	}
	started := max(version, f.latest.Load())
	rows, err := sqlsource.All(ctx, e, query)
	if err != nil {
		return false, err
	}
	last.known = true
	last.found = len(rows) > 0
	last.version = started
	return last.found, nil
}

// changes numbers the versions of a pool's data. SQLite tells each connection only whether the data has
// changed since that connection last asked, so the number rises whenever any connection hears of a change.
type changes struct {
	// writable is true of an application's pool, whose connections may change the data themselves.
	writable bool
	mu       sync.Mutex
	seen     map[observer]counters
}

// observer is one connection's view of one schema.
type observer struct {
	conn   any // the driver's, which is only compared
	schema string
}

// counters move with other connections' commits, and with the connection's own changes to rows and tables.
type counters struct{ others, own, schema int64 }

// maxObservers bounds what is kept of connections that have closed.
const maxObservers = 1024

// look raises version if the schema of a table may have been written to, and returns it.
func (c *changes) look(ctx context.Context, db *sql.DB, t *sqlsource.Table, version *atomic.Int64) (int64, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	who := observer{schema: "main"}
	if schema, _, attached := strings.Cut(t.SQL, "`.`"); attached {
		who.schema = schema + "`"
	}
	if err := conn.Raw(func(driverConn any) error { who.conn = driverConn; return nil }); err != nil {
		return 0, err
	}
	var now counters
	if err := conn.QueryRowContext(ctx, "PRAGMA "+who.schema+".data_version").Scan(&now.others); err != nil {
		return 0, err
	}
	if c.writable {
		if err := conn.QueryRowContext(ctx, "SELECT total_changes()").Scan(&now.own); err != nil {
			return 0, err
		}
		if err := conn.QueryRowContext(ctx, "PRAGMA "+who.schema+".schema_version").Scan(&now.schema); err != nil {
			return 0, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if before, ok := c.seen[who]; ok && before == now {
		return version.Load(), nil
	}
	if c.seen == nil || len(c.seen) == maxObservers {
		c.seen = map[observer]counters{}
	}
	c.seen[who] = now
	return version.Add(1), nil
}
