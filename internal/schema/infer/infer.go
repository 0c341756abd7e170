// Package infer writes an annotated schema from the tables, keys and indexes of some sources.
//
// [Schema] goes in steps, each in a file of its own:
//
//	table.go     finds each table's readable columns and its key; secret.go says which to hide
//	internal.go  recognises the tables of hosting providers and tools
//	caveats.go   asks the source what will go wrong, and what it could not describe
//	names.go     gives types, enums and fields names that do not collide
//	relation.go  turns foreign keys and link tables into fields
//	listing.go   asks the source which orders its indexes serve
//	sort.go      gathers those, and the orders that scan, into enums
//	filter.go    gives each table an input of filters
//	print.go     writes the SDL, with a comment for all that is left out
package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/live/changelog"
)

// Source is a database, under the name that the schema will use for it.
type Source struct {
	Name      string
	Describer connection.Describer
}

// Options say what a schema offers.
type Options struct {
	// Unindexed adds the sorts and filters that no index serves.
	Unindexed bool
}

// Schema returns a schema that loads, and passes its check against the sources with no errors.
// The same tables always give the same text.
func Schema(ctx context.Context, sources []Source, options Options) (string, error) {
	s := &schema{Options: options}
	all, err := s.readTables(ctx, sources)
	if err != nil {
		return "", err
	}
	for _, t := range all {
		if t.leftOut == "" {
			s.tables = append(s.tables, t)
		}
		if t.internal != "" {
			s.leftOut = append(s.leftOut, t.internal)
		} else if t.leftOut != "" {
			s.leftOut = append(s.leftOut, fmt.Sprintf("%s is left out: %s", t, t.leftOut))
		}
	}
	s.leftOut = slices.Compact(s.leftOut)
	s.nameTypes()
	s.dropInternal()
	if len(s.tables) == 0 {
		return "", nothingToServe(sources, s.leftOut)
	}
	s.relate()
	var nested []*listing
	for _, t := range s.tables {
		for _, r := range t.relations {
			if r.listing != nil {
				nested = append(nested, r.listing)
			}
		}
	}
	if err := each(ctx, nested, (*listing).plan); err != nil {
		return "", err
	}
	s.addSorts()
	s.addFilters()
	return s.print(), nil
}

type schema struct {
	Options
	tables  []*table
	enums   []*enum
	leftOut []string
	// types holds the names of types, and root those of the fields of Query.
	types, root names
}

func (s *schema) readTables(ctx context.Context, sources []Source) ([]*table, error) {
	var all []*table
	for _, source := range slices.SortedFunc(slices.Values(sources), func(a, b Source) int { return strings.Compare(a.Name, b.Name) }) {
		infos, err := source.Describer.Tables(ctx)
		if err != nil {
			return nil, fmt.Errorf("source %q: %w", source.Name, err)
		}
		infos = slices.DeleteFunc(slices.Clone(infos), func(t *connection.Table) bool { return changelog.IsOwnTable(t.Name) })
		siblings := make(map[string]*table, len(infos))
		for _, info := range infos {
			siblings[info.Name] = newTable(source, info, siblings)
		}
		omitted, err := review(ctx, source, siblings)
		if err != nil {
			return nil, fmt.Errorf("source %q: %w", source.Name, err)
		}
		s.leftOut = append(s.leftOut, omitted...)
		for _, info := range infos {
			if t := siblings[info.Name]; t != nil {
				all = append(all, t)
			}
		}
	}
	for _, t := range all {
		t.internal = t.whyInternal()
	}
	findSecrets(all)
	return all, each(ctx, all, (*table).read)
}

// parallelCalls hides the round trips to a distant database.
const parallelCalls = 8

func each[T any](ctx context.Context, items []T, do func(T, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for _, item := range items {
		group.Go(func() error { return do(item, ctx) })
	}
	return group.Wait()
}

func nothingToServe(sources []Source, leftOut []string) error {
	switch {
	case len(sources) == 0:
		return errors.New("there is no source to infer a schema from; add one with --source NAME=URL")
	case len(leftOut) == 0:
		return errors.New("the sources have no tables; check the database's name, and that this user may read its tables")
	}
	return fmt.Errorf("no table can be served:\n%s", strings.Join(leftOut, "\n"))
}
