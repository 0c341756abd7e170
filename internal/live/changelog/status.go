package changelog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle-graphql/riffle/connection"
)

// Status says which tables the log covers.
type Status struct {
	// Installed is true if there is a log that the source may read.
	Installed bool
	// Unpruned is true if the log holds many entries that are long past their time.
	Unpruned bool
	// Tables has the tables with any triggers, by their names in the schema. The others are [Missing].
	Tables map[string]TableStatus

	byLabel map[string][]string
}

// Coverage is how much of a table's changes the log has.
type Coverage int

// The degrees of coverage.
const (
	Missing Coverage = iota // the table has no triggers
	Stale                   // its triggers do not fit it, or are turned off
	Partial                 // some of its changes fire no trigger
	Whole
)

func (c Coverage) String() string { return [...]string{"missing", "stale", "partial", "logged"}[c] }

// TableStatus is the state of a table's triggers.
type TableStatus struct {
	Coverage Coverage
	// Reason explains [Stale] and [Partial].
	Reason string

	// version changes with anything that could change rows and fire no trigger, such as an ALTER TABLE.
	version string
	key     []keyColumn
}

// Logs reports whether the log's entries for the table are of use.
func (s TableStatus) Logs() bool { return s.Coverage >= Partial }

// triggered is a table that has triggers, as its engine's catalog shows it.
type triggered struct {
	nameInSQL, label string
	// bodies holds the text of its triggers.
	bodies string
	// complete is true if it has all of its triggers, and they are turned on.
	complete bool
	// columns is nil if a trigger cannot outlive a column that it names.
	columns []string
	// unlogged says which of its changes fire no trigger, or is empty.
	unlogged string
	// definition is all that its version is a digest of.
	definition string
}

// unprunedEntries is far more than a log that its triggers prune holds past their time.
const unprunedEntries = 10_000

// Inspect looks at the log and its triggers.
func (l *Log) Inspect(ctx context.Context) (*Status, error) {
	status, err := l.inspect(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot inspect the change log: %w", err)
	}
	return status, nil
}

func (l *Log) inspect(ctx context.Context) (*Status, error) {
	installed, err := l.dialect.installed(ctx, l.db)
	if err != nil || !installed {
		return new(Status), err
	}
	status := &Status{Installed: true, Tables: map[string]TableStatus{}, byLabel: map[string][]string{}}
	if status.Unpruned, err = l.checkSettings(ctx); err != nil {
		return nil, err
	}
	found, err := l.dialect.triggers(ctx, l.db)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(l.keys)) {
		t, err := l.describe(ctx, name)
		if errors.Is(err, connection.ErrNoTable) || errors.Is(err, connection.ErrNoColumn) {
			continue // its reads fail, and say so
		} else if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(found, func(f triggered) bool { return f.nameInSQL == t.nameInSQL })
		if at < 0 || t.refusal != "" {
			continue
		}
		status.Tables[name] = l.judge(t, found[at])
		if status.Tables[name].Logs() {
			status.byLabel[found[at].label] = append(status.byLabel[found[at].label], name)
		}
	}
	return status, nil
}

// checkSettings fails on another format, and reports whether the log is unpruned.
func (l *Log) checkSettings(ctx context.Context) (unpruned bool, _ error) {
	names := l.dialect.names()
	rows, err := l.db.Query(ctx, fmt.Sprintf(
		"SELECT format, coalesce(%s - (SELECT written FROM %s ORDER BY seq LIMIT 1 OFFSET %d), 0) - 2000000 * keep_seconds FROM %s",
		names.now, names.changes, unprunedEntries, names.settings))
	switch {
	case err != nil:
		return false, err
	case len(rows) != 1:
		return false, errEmpty
	case rows[0][0].Int() != formatVersion:
		return false, fmt.Errorf("it has the format %d, and this version of Riffle reads %d; upgrade Riffle", rows[0][0].Int(), formatVersion)
	}
	overdue := rows[0][1].Int() // in microseconds, past twice the time to keep it
	return overdue > 0, nil
}

func (l *Log) judge(t *table, found triggered) TableStatus {
	if !found.complete {
		return TableStatus{Coverage: Stale, Reason: "a trigger is missing or turned off"}
	}
	if !strings.Contains(found.bodies, literal(found.label)) {
		return TableStatus{Coverage: Stale, Reason: "the table has been renamed"}
	}
	for _, c := range t.key {
		exists := found.columns == nil || slices.Contains(found.columns, c.Name)
		if !exists || !strings.Contains(found.bodies, l.dialect.keyPart("NEW", c)) {
			return TableStatus{Coverage: Stale, Reason: fmt.Sprintf("its triggers do not log the key's column %q", c.Name)}
		}
	}
	status := TableStatus{Coverage: Whole, version: fmt.Sprintf("%016x", xxhash.Sum64String(found.definition)), key: t.key}
	if found.unlogged != "" {
		status.Coverage, status.Reason = Partial, found.unlogged
	}
	return status
}

// versions returns those of the tables whose entries are of use.
func (s *Status) versions() map[string]string {
	versions := map[string]string{}
	for name, table := range s.Tables {
		if table.Logs() {
			versions[name] = table.version
		}
	}
	return versions
}
