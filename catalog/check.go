package catalog

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// CheckOptions say how strict and how thorough a check is.
type CheckOptions struct {
	// AllowMissingIndex makes an order that no index serves a warning.
	AllowMissingIndex bool
	// Thorough also gives verdicts on filters, and probes services for conformance.
	Thorough bool
	// Skip names sources to leave unchecked, such as those that are down.
	Skip []string
	// SkipReadModels leaves read models unchecked, as when one is about to be built.
	SkipReadModels bool
	// MaxCost, if set, is the server's limit on the rows of one request. A connection that offers more draws a warning.
	MaxCost int
}

// Report is what a check found. The schema can be served if Errors is empty.
type Report struct {
	Errors   Problems  `json:"errors"`
	Warnings Problems  `json:"warnings"`
	Verdicts []Verdict `json:"verdicts"`
}

// parallelChecks hides the round trips to a distant database.
const parallelChecks = 8

// Check compares the schema with the tables, columns and indexes of its sources.
func (c *Catalog) Check(ctx context.Context, sources map[string]connection.Source, options CheckOptions) *Report {
	k := &checker{CheckOptions: options, sources: sources, tables: map[tableID]*tableFacts{}, tableNames: map[string]func() []string{}}
	k.Warnings = slices.Clone(c.warnings)
	for name, source := range sources {
		if describer, ok := source.(connection.Describer); ok {
			k.tableNames[name] = sync.OnceValue(func() []string {
				all, _ := describer.Tables(ctx) // only for suggestions
				return namesOf(all, func(t *connection.Table) string { return t.Name })
			})
		}
	}
	var group errgroup.Group
	group.SetLimit(parallelChecks)
	for _, t := range c.model.Types {
		for _, table := range t.Tables {
			facts := &tableFacts{checker: k, typ: t, table: table}
			k.tables[tableID{t, table}] = facts
			group.Go(func() error { facts.read(ctx); return nil })
		}
	}
	_ = group.Wait() // the faults are in the facts
	for _, facts := range k.tables {
		k.Errors, k.Warnings = append(k.Errors, facts.Errors...), append(k.Warnings, facts.Warnings...)
	}
	k.checkCaveats(ctx)
	for _, t := range c.model.Types {
		for _, f := range t.Fields {
			if f.Target != nil {
				k.checkField(f)
			} else if f.Role == model.Column {
				k.noteBytes(f)
			}
		}
	}
	k.judge(ctx)
	k.checkReadModels(ctx, c.model)
	// Empty lists, so that the JSON form has no nulls.
	return &Report{append(Problems{}, k.Errors.sorted()...), append(Problems{}, k.Warnings.sorted()...), append([]Verdict{}, k.Verdicts...)}
}

type checker struct {
	CheckOptions
	Report
	sources map[string]connection.Source
	tables  map[tableID]*tableFacts
	trials  []*trial
	// tableNames lists the tables of each source, once, when one is not found.
	tableNames map[string]func() []string
}

type tableID struct {
	typ   *model.Type
	table model.Table
}
