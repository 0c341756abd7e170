package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/pgtext"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// session runs statements on one connection. It stays below pgx's own statement cache, which spends a
// second round trip on each new statement and takes every argument as an interface value.
type session struct {
	conn   *pgconn.PgConn
	pooled bool
	// losses is what the pool's count was when the connection was last known to be alive.
	losses int64
	// login is the role that the server knows the connection by, which behind a pooler may not be the URL's.
	login string
	// role is the one that the present transaction has set, if any.
	role string

	// prepared is nil if statements go unnamed. It holds those of one generation.
	prepared      *simplelru.LRU[preparedKey, *pgconn.StatementDescription]
	preparedBytes int
	generation    int64
	named         int
	evicted       []string

	// The rest is scratch space.
	preparing []*pgconn.StatementDescription
	text      []byte
	params    [][]byte
	row       []connection.Value
}

const (
	maxPrepared = 256
	// maxPreparedSQL admits a timeline's union of a hundred seeks, which takes longer to plan than to run.
	maxPreparedSQL = 128 << 10
	// maxPreparedBytes bounds the SQL of all of a session's statements, and so their plans in the server's memory.
	maxPreparedBytes = 2 << 20
	maxScratch       = 64 << 10
)

// generation grows when a change to a table breaks a prepared statement. Every session has its own copy
// of the statement, and the next try may get any of them.
var generation atomic.Int64

// outdated reports whether an error says that a prepared statement is gone, or has other result types now.
func outdated(e *pgconn.PgError) bool {
	return e.Code == "26000" || e.Routine == "RevalidateCachedQuery"
}

func newSession(conn *pgconn.PgConn, pooled, named bool) *session {
	s := &session{conn: conn, pooled: pooled}
	if named {
		s.prepared, _ = simplelru.NewLRU(maxPrepared, func(_ preparedKey, d *pgconn.StatementDescription) { // it fails only for a size under 1
			s.evicted = append(s.evicted, d.Name)
			s.preparedBytes -= len(d.SQL)
		})
	}
	return s
}

var binaryResults = []int16{1}

// Run sends all of the statements at once, as one transaction.
func (s *session) Run(ctx context.Context, statements []sqlsource.Statement) error {
	if now := generation.Load(); s.generation != now && s.prepared != nil {
		s.prepared.Purge()
		s.generation = now
	}
	pipeline := s.conn.StartPipeline(ctx)
	for _, name := range s.evicted {
		pipeline.SendDeallocate(name)
	}
	s.evicted, s.preparing = s.evicted[:0], s.preparing[:0]
	for i := range statements {
		s.send(pipeline, &statements[i])
	}
	err := pipeline.Sync()
	if err == nil {
		err = s.receive(pipeline, statements)
	}
	if err = cmp.Or(err, pipeline.Close()); err != nil {
		return s.fail(err)
	}
	return nil
}

func (s *session) send(pipeline *pgconn.Pipeline, st *sqlsource.Statement) {
	params := s.encode(st.Args)
	if s.prepared == nil || len(st.SQL) > maxPreparedSQL {
		pipeline.SendQueryParams(st.SQL, params, nil, nil, binaryResults)
		return
	}
	d, ok := s.prepared.Get(s.keyOf(st.SQL))
	if !ok {
		s.named++
		d = &pgconn.StatementDescription{Name: "riffle_" + strconv.Itoa(s.named), SQL: st.SQL}
		s.keep(d)
		s.preparing = append(s.preparing, d)
		pipeline.SendPrepare(d.Name, d.SQL, nil)
	}
	if d.Fields == nil {
		pipeline.SendQueryPrepared(d.Name, params, nil, binaryResults)
	} else {
		pipeline.SendQueryStatement(d, params, nil, binaryResults)
	}
}

// keep adds a prepared statement, and drops those that were used longest ago to make room for it.
func (s *session) keep(d *pgconn.StatementDescription) {
	s.prepared.Add(s.keyOf(d.SQL), d)
	s.preparedBytes += len(d.SQL)
	for s.preparedBytes > maxPreparedBytes {
		s.prepared.RemoveOldest()
	}
}

// encode spells parameters as text, which the server reads as whatever type the statement gives them.
func (s *session) encode(args []connection.Value) [][]byte {
	if s.text == nil || cap(s.text) > maxScratch {
		s.text, s.params = make([]byte, 0, 256), nil
	}
	s.text, s.params = s.text[:0], s.params[:0]
	for _, v := range args {
		var param []byte
		if start := len(s.text); !v.IsNull() {
			s.text = pgtext.Append(s.text, v)
			param = s.text[start:]
		}
		s.params = append(s.params, param)
	}
	return s.params
}

func (s *session) receive(pipeline *pgconn.Pipeline, statements []sqlsource.Statement) error {
	var d decoder
	for described := 0; len(statements) > 0; {
		result, err := pipeline.GetResults()
		if err != nil {
			return err
		}
		switch result := result.(type) {
		case *pgconn.CloseComplete:
		case *pgconn.StatementDescription:
			s.preparing[described].Fields = result.Fields
			described++
		case *pgconn.ResultReader:
			if err := s.read(&d, result, &statements[0]); err != nil {
				return err
			}
			statements = statements[1:]
		default:
			return errors.New("the server left statements unanswered")
		}
	}
	return nil
}

func (s *session) read(d *decoder, result *pgconn.ResultReader, st *sqlsource.Statement) error {
	fields := result.FieldDescriptions()
	row := slices.Grow(s.row[:0], len(fields))[:len(fields)]
	s.row = row
	defer clear(row)
	for result.NextRow() {
		for i, raw := range result.Values() {
			row[i] = d.value(fields[i].DataTypeOID, raw)
		}
		if d.err != nil {
			return sqlsource.Stale(d.err)
		}
		if err := st.Row(row); err != nil {
			return err
		}
	}
	_, err := result.Close()
	return err
}

// fail forgets the statements that may not have been prepared, and blames a client for its own values.
func (s *session) fail(err error) error {
	for _, d := range s.preparing {
		if d.Fields == nil {
			s.prepared.Remove(s.keyOf(d.SQL))
		}
	}
	e, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
	case outdated(e):
		generation.Add(1)
	case strings.Contains(e.Where, "parameter $") && refusesValue(e.Code):
		return &connection.Error{Code: connection.BadUserInput, Message: "a value does not fit the type of its column; correct the argument", Cause: err}
	}
	return err
}

// refusesValue reports whether a type's input function gives such a code: for bad data, a domain's
// constraint, a syntax of the type's own, as ltree and tsvector have, a name that it looks up, or a limit.
func refusesValue(code string) bool {
	return strings.HasPrefix(code, "2") || strings.HasPrefix(code, "42") || strings.HasPrefix(code, "54")
}
