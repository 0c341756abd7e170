package sqlsource

import (
	"context"
	"hash/maphash"
	"slices"
	"sync/atomic"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/caller"
)

// Version tells whether part of a description is still true. It is a cheap statement whose rows change
// when that part does, with a digest of the rows that it gave before the table was described.
//
// Fetch checks versions after its reads. Checked before them, a table could change in between.
type Version struct {
	// SQL gives the rows, in any order.
	SQL string
	// Signal is as in [Statement].
	Signal string
	// Text, if set, picks out what matters in a row.
	Text func(row []connection.Value) string
	// Shared is true if the statement is slow or costs a round trip of its own, so that concurrent reads should share one.
	Shared bool

	digest uint64
	// turn is held during a shared check. begun numbers those checks, and passed is the latest that found no change.
	turn          chan struct{}
	begun, passed atomic.Int64
}

// Versions are those of one table.
type Versions struct {
	// Columns covers their names, types, collations and NOT NULL.
	Columns *Version
	// Unique covers the unique indexes. It is nil if Columns does that too.
	Unique *Version
}

// Expect sets the one row that the statement should give.
func (v *Version) Expect(row ...connection.Value) { v.digest = v.hash(row) }

var digestSeed = maphash.MakeSeed()

func (v *Version) hash(row []connection.Value) uint64 {
	if v.Text != nil {
		return maphash.String(digestSeed, v.Text(row))
	}
	var buffer [128]byte
	packed := buffer[:0]
	for _, value := range row {
		packed = value.Pack(packed)
	}
	return maphash.Bytes(digestSeed, packed)
}

// statement adds up the hashes of the rows in digest, so that their order does not matter. It reads only the catalog,
// which counts as one row.
func (v *Version) statement(digest *uint64) Statement {
	return Statement{SQL: v.SQL, Signal: v.Signal, MostRows: 1, Row: func(row []connection.Value) error {
		*digest += v.hash(row)
		return nil
	}}
}

// takeVersions records what the versions of a table are at this moment.
func (s *Source) takeVersions(ctx context.Context, t *Table) (Versions, error) {
	ctx = caller.Describing(ctx)
	versions, err := s.engine.Versions(ctx, t)
	if err != nil {
		return Versions{}, err
	}
	var statements []Statement
	for _, v := range []*Version{versions.Columns, versions.Unique} {
		if v != nil {
			v.turn = make(chan struct{}, 1)
			statements = append(statements, v.statement(&v.digest))
		}
	}
	return versions, s.engine.Run(ctx, statements)
}

// check is a version that a Fetch relies on, and then the digest that it found.
type check struct {
	table   *Table
	version *Version
	found   uint64
}

// checksOf lists the versions that some reads rely on, each once. It fails if a table has none yet.
func checksOf(groups []*group) ([]check, error) {
	var checks []check
	var unversioned outdated
	add := func(t *Table, v *Version) {
		if v != nil && !slices.ContainsFunc(checks, func(c check) bool { return c.version == v }) {
			checks = append(checks, check{table: t, version: v})
		}
	}
	for _, g := range groups {
		for _, t := range g.q.tables {
			if t.versions.Columns == nil {
				unversioned = append(unversioned, t)
			}
			add(t, t.versions.Columns)
		}
		for _, labels := range g.q.enums {
			add(labels.table, labels.version)
		}
		if g.q.reliesOnUnique() || slices.ContainsFunc(g.q.alternatives, (*query).reliesOnUnique) {
			add(g.q.shape.table, g.q.shape.table.versions.Unique)
		}
	}
	if len(unversioned) > 0 {
		return nil, unversioned
	}
	return checks, nil
}

// reliesOnUnique reports whether ORDER BY leaves out the keys that follow a unique index.
func (q *query) reliesOnUnique() bool { return q.path.redundant > 0 }

// runChecked runs some statements and then the checks. It fails with [outdated] if a table has changed.
func (s *Source) runChecked(ctx context.Context, statements []Statement, checks []check) error {
	// A snapshot has a connection of its own, and may see other definitions than the pool does.
	shares := func(c *check) bool { return c.version.Shared && !s.serial }
	for i := range checks {
		c := &checks[i]
		c.found = 0
		if !shares(c) {
			statements = append(statements, c.version.statement(&c.found))
		}
	}
	if len(statements) > 0 {
		if err := s.engine.Run(ctx, statements); err != nil {
			return err
		}
	}
	var changed outdated
	for i := range checks {
		c := &checks[i]
		if shares(c) {
			if err := s.share(ctx, c); err != nil {
				return Stale(err) // the table may have become a view, which needs another statement
			}
		}
		if c.found != c.version.digest {
			changed = append(changed, c.table)
		}
	}
	if len(changed) > 0 {
		return changed
	}
	return nil
}

// maxSharedWait is how long a read waits for others' checks before it makes its own. It keeps a distant
// server, or one connection that hangs, from holding up all reads of a table.
const maxSharedWait = 10 * time.Millisecond

// share makes a check, unless one that began after this call has passed. If ten reads end while a check
// is under way, the first of them makes the next one, which serves all ten.
func (s *Source) share(ctx context.Context, c *check) error {
	v := c.version
	before := v.begun.Load()
	if v.awaitTurn(ctx) {
		defer func() { <-v.turn }()
	}
	if v.passed.Load() > before {
		c.found = v.digest
		return nil
	}
	number := v.begun.Add(1)
	if err := s.engine.Run(ctx, []Statement{v.statement(&c.found)}); err != nil {
		return err
	}
	if c.found == v.digest {
		v.passed.Store(number)
	}
	return nil
}

// awaitTurn reports whether it took the turn.
func (v *Version) awaitTurn(ctx context.Context) bool {
	select {
	case v.turn <- struct{}{}:
		return true
	default:
	}
	select {
	case v.turn <- struct{}{}:
		return true
	case <-time.After(maxSharedWait):
	case <-ctx.Done():
	}
	return false
}
