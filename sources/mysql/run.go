package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// flavor is a kind of server that speaks the protocol.
type flavor int32

const (
	mySQL flavor = iota + 1
	mariaDB
	vitess
)

func flavorOf(version string) flavor {
	switch {
	case strings.Contains(version, "MariaDB"):
		return mariaDB
	case strings.Contains(version, "Vitess"), strings.Contains(version, "PlanetScale"):
		return vitess
	}
	return mySQL
}

// adapt records what the server's planner cannot do.
func (f flavor) adapt(t *sqlsource.Table) {
	t.NoOrs, t.MergesByColumns, t.MixedForwardOnly = f == vitess, f == vitess, f != mariaDB
}

// server is what a source and its snapshots share.
type server struct {
	db *sql.DB
	// own is true if the pool is not the application's, so that its sessions have the settings below.
	own   bool
	known atomic.Int32 // the flavor
	// stopping is held for reading by each search for a cancelled query.
	stopping sync.RWMutex
}

const (
	// A TIMESTAMP is shown and compared in the session's zone.
	utc = "'+00:00'"
	// A sort looks only at so many bytes of a value. The default is less than an index can hold.
	sortLength = "8192"
)

// engine is an [sqlsource.Engine].
type engine struct {
	*server
	on sqlsource.Querier
}

func (e engine) flavor(ctx context.Context) (flavor, error) {
	if f := e.known.Load(); f != 0 {
		return flavor(f), nil
	}
	err := sqlsource.Query(ctx, e.on, sqlsource.Statement{SQL: "SELECT @@version", Row: func(row []connection.Value) error {
		e.known.Store(int32(flavorOf(row[0].String())))
		return nil
	}}, true)
	return flavor(e.known.Load()), err
}

// outdated are the errors that say: no such column, table or index, and a view that is broken.
var outdated = []uint16{1054, 1146, 1176, 1356}

// unspellable are the errors that say that text does not convert to a column's character set.
var unspellable = []uint16{1267, 1270, 1271, 3988}

func (e engine) Run(ctx context.Context, statements []sqlsource.Statement) error {
	f, err := e.flavor(ctx)
	if err != nil {
		return err
	}
	for _, st := range statements {
		switch err := e.run(ctx, f, st); {
		case slices.Contains(outdated, number(err)):
			return sqlsource.Stale(err)
		case slices.Contains(unspellable, number(err)) && slices.ContainsFunc(st.Args, beyondASCII):
			return &connection.Error{Code: connection.BadUserInput, Message: "a value has a character that its column cannot hold; correct the argument", Cause: err}
		case err != nil:
			return err
		}
	}
	return nil
}

func beyondASCII(v connection.Value) bool {
	return v.Kind() == connection.Text && strings.ContainsFunc(v.String(), func(r rune) bool { return r > 127 })
}

func (e engine) run(ctx context.Context, f flavor, st sqlsource.Statement) error {
	// The driver answers a cancellation by hanging up, which the server does not notice while it works.
	// The tag lets another connection find the query.
	var tag string
	if ctx.Done() != nil && f != vitess {
		tag = "/* riffle " + strconv.FormatUint(rand.Uint64(), 36) + " */ "
	}
	st.SQL = tag + e.withSettings(ctx, f, st.SQL)
	err := sqlsource.Query(ctx, e.on, st, true)
	if err != nil && ctx.Err() != nil && tag != "" {
		e.stopping.RLock()
		go e.stop(context.WithoutCancel(ctx), tag)
	}
	return err
}

// withSettings gives a SELECT what its session may lack, and a time limit in case it cannot be stopped.
func (e engine) withSettings(ctx context.Context, f flavor, sql string) string {
	rest, ok := strings.CutPrefix(sql, "SELECT ")
	limit, limited := sqlsource.TimeLimit(ctx)
	var settings []string
	if !e.own && f != vitess {
		settings = []string{"time_zone=" + utc, "max_sort_length=" + sortLength}
	}
	switch {
	case !ok || !limited && settings == nil:
		return sql
	case f == vitess:
		return fmt.Sprintf("SELECT /*vt+ QUERY_TIMEOUT_MS=%d */ %s", limit.Milliseconds(), rest)
	case f == mariaDB:
		if limited {
			settings = append(settings, fmt.Sprintf("max_statement_time=%.3f", limit.Seconds()))
		}
		return "SET STATEMENT " + strings.Join(settings, ", ") + " FOR " + sql
	}
	for i, setting := range settings {
		settings[i] = "SET_VAR(" + setting + ")"
	}
	if limited {
		settings = append(settings, fmt.Sprintf("MAX_EXECUTION_TIME(%d)", limit.Milliseconds()))
	}
	return "SELECT /*+ " + strings.Join(settings, " ") + " */ " + rest
}

// stop ends the query with a tag, if it is running. A user needs no privilege to see and stop its own.
func (s *server) stop(ctx context.Context, tag string) {
	defer s.stopping.RUnlock()
	ctx, cancel := context.WithTimeout(ctx, sqlsource.CleanUpTime)
	defer cancel()
	var id uint64
	if s.db.QueryRowContext(ctx, "SELECT id FROM information_schema.processlist WHERE info LIKE ?", tag+"%").Scan(&id) == nil {
		_, _ = s.db.ExecContext(ctx, "KILL QUERY "+strconv.FormatUint(id, 10)) // it may have ended since
	}
}

// wait returns when no query is being stopped.
func (s *server) wait() {
	s.stopping.Lock()
	defer s.stopping.Unlock()
}
