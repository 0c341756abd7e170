package changelog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// DefaultKeep is how long entries stay in the log.
const DefaultKeep = 24 * time.Hour

// One pruning deletes at most pruneSize entries, and the triggers prune once in about pruneEvery.
const (
	pruneEvery = 500
	pruneSize  = 2000
)

// Install returns the script that makes the log, and triggers on some tables. It can be run again at any time.
func (l *Log) Install(ctx context.Context, names []string, keep time.Duration) (string, error) {
	var notes strings.Builder
	var tables []*table
	for _, name := range names {
		t, err := l.prepare(ctx, name)
		switch {
		case err != nil:
			return "", err
		case t.refusal != "":
			fmt.Fprintf(&notes, "-- %q gets no triggers, since %s.\n", name, t.refusal)
		case !slices.ContainsFunc(tables, func(other *table) bool { return other.label == t.label }):
			tables = append(tables, t)
		}
	}
	script, err := l.dialect.install(ctx, l.db, tables, int64(keep.Seconds()))
	return fmt.Sprintf("-- Riffle's change log, format %d.\n%s%s", formatVersion, &notes, script), err
}

// Uninstall returns the script that removes the log and all of its triggers.
func (l *Log) Uninstall(ctx context.Context) (string, error) { return l.dialect.uninstall(ctx, l.db) }

// Refusal says why a table cannot have triggers, or is empty.
func (l *Log) Refusal(ctx context.Context, name string) (string, error) {
	t, err := l.prepare(ctx, name)
	if err != nil {
		return "", err
	}
	return t.refusal, nil
}

// PruneStatement returns the statement that prunes the log.
func (l *Log) PruneStatement() string { return l.dialect.names().prune }

// prepare describes a table, with its label.
func (l *Log) prepare(ctx context.Context, name string) (*table, error) {
	t, err := l.describe(ctx, name)
	if err != nil || t.refusal != "" {
		return t, err
	}
	t.label, t.refusal, err = l.dialect.label(ctx, l.db, t.nameInSQL)
	return t, err
}

// fill puts values in the place of each {name} in a template. It takes names and values in turn.
func fill(template string, pairs ...string) string {
	pairs = append(pairs, "format", fmt.Sprint(formatVersion), "pruneEvery", fmt.Sprint(pruneEvery), "pruneSize", fmt.Sprint(pruneSize))
	for i := 0; i < len(pairs); i += 2 {
		pairs[i] = "{" + pairs[i] + "}"
	}
	return strings.NewReplacer(pairs...).Replace(template)
}
