package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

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
	// own is true if the pool is not the application's, so that its sessions have the settings of session.go.
	own   bool
	known atomic.Int32 // the flavor
	// otherEncoding is true if the application's sessions do not speak UTF-8. It is learned with the flavor.
	otherEncoding atomic.Bool
	// refusesToPrepare is true once a prepared statement has failed where its text would not have.
	refusesToPrepare atomic.Bool
	// quickest is the shortest [time.Duration] in which a new session of Riffle's own was answered.
	quickest atomic.Int64
	// stopping is held for reading by each search for a cancelled query.
	stopping sync.RWMutex
}

// engine is an [sqlsource.Engine].
type engine struct {
	*server
	on sqlsource.Querier
}

// SpansShards implements [sqlsource.Proxy]. The flavor is known from the first statement on.
func (e engine) SpansShards() bool { return flavor(e.known.Load()) == vitess }

// RoundTrip implements [sqlsource.Batcher].
func (s *server) RoundTrip() time.Duration { return time.Duration(s.quickest.Load()) }

// noteRoundTrip may lose one of two that come at once, which only makes the estimate a little longer.
func (s *server) noteRoundTrip(took time.Duration) {
	if known := s.RoundTrip(); known == 0 || took < known {
		s.quickest.Store(int64(took))
	}
}

// versionSQL has a LIMIT to overrule sql_select_limit.
const versionSQL = "SELECT @@version LIMIT 1"

func (e engine) flavor(ctx context.Context) (flavor, error) {
	if f := e.known.Load(); f != 0 {
		return flavor(f), nil
	}
	var f flavor
	err := sqlsource.Query(ctx, e.on, sqlsource.Statement{SQL: versionSQL, Row: func(row []connection.Value) error {
		f = flavorOf(row[0].String())
		return nil
	}}, true)
	if err != nil {
		return 0, classify(err, nil)
	}
	if !e.own && f != vitess {
		encoding, err := readEncoding(ctx, e.on)
		if err != nil {
			return 0, classify(err, nil)
		}
		e.otherEncoding.Store(!encoding.isUnicode())
	}
	e.known.Store(int32(f))
	return f, nil
}

func (e engine) Run(ctx context.Context, statements []sqlsource.Statement) error {
	f, err := e.flavor(ctx)
	if err != nil {
		return err
	}
	var args []connection.Value // of the statement that failed
	err = e.inUnicode(ctx, func(e engine) error {
		left, err := e.runBatch(ctx, f, statements)
		if err != nil {
			args = left[0].Args
			return err
		}
		for _, st := range left {
			if err := e.runWithRoom(ctx, f, st); err != nil {
				args = st.Args
				return err
			}
		}
		return nil
	})
	return classify(err, args)
}

// largerSorts are the sizes of sort_buffer_size to try after the session's own. MySQL sorts a JSON value
// along with its key, and fails if the buffer, of 256 kB by default, cannot hold several whole rows.
var largerSorts = []int{16 << 20, 256 << 20}

// runWithRoom runs a statement, and again with more memory if it lacked that to sort.
func (e engine) runWithRoom(ctx context.Context, f flavor, st sqlsource.Statement) error {
	delivered, deliver := false, st.Row
	st.Row = func(row []connection.Value) error {
		delivered = true
		return deliver(row)
	}
	err := e.run(ctx, f, st)
	for _, size := range largerSorts {
		if number(err) != outOfSortMemory || delivered || f == vitess {
			break
		}
		err = e.run(ctx, f, st, "sort_buffer_size="+strconv.Itoa(size))
	}
	return err
}

func (e engine) run(ctx context.Context, f flavor, st sqlsource.Statement, settings ...string) error {
	tag := newTag(ctx, f)
	st.SQL = tag + e.withSettings(ctx, f, st.SQL, settings...)
	err := sqlsource.Query(ctx, e.on, st, true)
	e.stopIfCancelled(ctx, err, tag)
	return err
}

// newTag returns a comment by which another connection can find a query, or nothing if none will need to.
// The driver answers a cancellation by hanging up, which the server does not notice while it works.
func newTag(ctx context.Context, f flavor) string {
	if ctx.Done() == nil || f == vitess {
		return ""
	}
	return tagOf(randomID())
}

func randomID() string { return strconv.FormatUint(rand.Uint64(), 36) }

func tagOf(id string) string { return "/* riffle " + id + " */ " }

func (s *server) stopIfCancelled(ctx context.Context, err error, tag string) {
	if err != nil && ctx.Err() != nil && tag != "" {
		s.stopping.RLock()
		go s.stop(context.WithoutCancel(ctx), tag)
	}
}

// withSettings gives a SELECT what its session may lack, and a time limit in case it cannot be stopped.
func (e engine) withSettings(ctx context.Context, f flavor, sql string, settings ...string) string {
	// A union that starts with a parenthesis takes its hints after its first SELECT, as any other does.
	opening, rest, ok := strings.Cut(sql, "SELECT ")
	limit, limited := sqlsource.TimeLimit(ctx)
	if !e.own && f != vitess {
		settings = append(settings, statementSettings...)
	}
	switch {
	case !ok || opening != "" && opening != "(" || !limited && settings == nil:
		return sql
	case f == vitess:
		return fmt.Sprintf("%sSELECT /*vt+ QUERY_TIMEOUT_MS=%d */ %s", opening, limit.Milliseconds(), rest)
	case f == mariaDB:
		return mariaDBSettings(ctx, settings) + sql
	}
	for i, setting := range settings {
		settings[i] = "SET_VAR(" + setting + ")"
	}
	if limited {
		settings = append(settings, fmt.Sprintf("MAX_EXECUTION_TIME(%d)", limit.Milliseconds()))
	}
	return opening + "SELECT /*+ " + strings.Join(settings, " ") + " */ " + rest
}

// mariaDBSettings returns what goes before a statement to give it some settings, and the context's time limit.
func mariaDBSettings(ctx context.Context, settings []string) string {
	if limit, limited := sqlsource.TimeLimit(ctx); limited {
		settings = append(settings, "max_statement_time="+strconv.FormatFloat(limit.Seconds(), 'f', 3, 64))
	}
	if len(settings) == 0 {
		return ""
	}
	return "SET STATEMENT " + strings.Join(settings, ", ") + " FOR "
}

// stop ends the query with a tag, if it is running. A user needs no privilege to see and stop its own.
func (s *server) stop(ctx context.Context, tag string) {
	defer s.stopping.RUnlock()
	ctx, cancel := context.WithTimeout(ctx, sqlsource.CleanUpTime)
	defer cancel()
	var id uint64
	if s.db.QueryRowContext(ctx, "SELECT id FROM information_schema.processlist WHERE info LIKE ? LIMIT 1", tag+"%").Scan(&id) == nil {
		_, _ = s.db.ExecContext(ctx, "KILL QUERY "+strconv.FormatUint(id, 10)) // it may have ended since
	}
}

// wait returns when no query is being stopped.
func (s *server) wait() {
	s.stopping.Lock()
	defer s.stopping.Unlock()
}
