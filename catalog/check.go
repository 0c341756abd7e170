package catalog

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// CheckOptions say how strict and how thorough a check is.
type CheckOptions struct {
	// AllowMissingIndex makes an order that no index serves a warning.
	AllowMissingIndex bool
	// Thorough also gives verdicts on filters and on the paths of rules, and probes services for conformance.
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
	// Triggers is filled by a thorough check.
	Triggers []Triggers `json:"triggers,omitempty"`
}

// parallelChecks hides the round trips to a distant database.
const parallelChecks = 8

// Check compares the schema with the tables, columns and indexes of its sources, and with what they can do.
func (c *Catalog) Check(ctx context.Context, sources map[string]connection.Source, options CheckOptions) *Report {
	k := &checker{
		CheckOptions: options,
		Report:       Report{Warnings: slices.Clone(c.warnings)},
		mistakes:     c.mistakes,
		sources:      sources,
		binder:       bind.NewTrial(c.model, sources),
		tables:       map[tableID]*tableFacts{},
		tableNames:   map[string]func() []string{},
		sql:          map[sqlUse]*sqlTrial{},
		noted:        map[noteID]bool{},
	}
	k.readTables(ctx, c.model)
	k.checkCaveats(ctx)

	lists := connectionsOf(c.model)
	filters := filterUses(lists)
	k.checkSQL(ctx, c.model, lists, filters)
	k.checkFilters(filters)
	for _, t := range c.model.Types {
		for _, f := range t.Fields {
			if f.Target != nil {
				k.checkField(f)
			} else if f.Role == model.Column {
				k.noteBytes(f)
			}
		}
	}
	if k.Thorough {
		for _, t := range c.model.Types {
			k.noteRules(t)
		}
		k.noteFilters(filters)
		k.checkLogs(ctx, c.model)
	}
	k.judge(ctx)
	k.checkReadModels(ctx, c.model)
	// Empty lists, so that the JSON form has no nulls.
	return &Report{append(Problems{}, k.Errors.sorted()...), append(Problems{}, k.Warnings.sorted()...), append([]Verdict{}, k.Verdicts...), k.Triggers}
}

// checker holds the state of one check. Each file named check*.go has one part of its work. trial.go queues the
// queries whose indexes are to be judged, and verdict.go judges them.
type checker struct {
	CheckOptions
	Report
	// mistakes are those that Load has found.
	mistakes Problems
	sources  map[string]connection.Source
	binder   bind.Trial
	tables   map[tableID]*tableFacts
	// tableNames lists the tables of each source, once, when one is not found.
	tableNames map[string]func() []string
	sql        map[sqlUse]*sqlTrial
	trials     []*trial
	noted      map[noteID]bool
}

type tableID struct {
	typ   *model.Type
	table model.Table
}

// readTables asks the sources about each table of each type.
func (k *checker) readTables(ctx context.Context, schema *model.Schema) {
	for name, source := range k.sources {
		if describer, ok := source.(connection.Describer); ok {
			k.tableNames[name] = sync.OnceValue(func() []string {
				all, _ := describer.Tables(ctx) // only for suggestions
				return namesOf(all, func(t *connection.Table) string { return t.Name })
			})
		}
	}
	var group errgroup.Group
	group.SetLimit(parallelChecks)
	for _, t := range schema.Types {
		for _, table := range t.Tables {
			facts := &tableFacts{checker: k, typ: t, table: table}
			k.tables[tableID{t, table}] = facts
			group.Go(func() error { facts.read(ctx); return nil })
		}
	}
	_ = group.Wait() // the faults are in the facts
	for _, facts := range k.tables {
		k.Errors = append(k.Errors, facts.Errors...)
		k.Warnings = append(k.Warnings, facts.Warnings...)
	}
}

func (k *checker) tablesOf(target *model.Target) (tables []*tableFacts) {
	for i, table := range target.Parts() {
		tables = append(tables, k.tables[tableID{target.Members[i].Type, table}])
	}
	return tables
}

func (k *checker) factsOf(read bind.Read) *tableFacts {
	return k.tables[tableID{read.Type, read.Table}]
}

// connectionsOf lists the connections of a schema. Those at the root come first.
func connectionsOf(schema *model.Schema) []*model.Field {
	var root, nested []*model.Field
	for _, t := range schema.Types {
		for _, f := range t.Fields {
			switch {
			case f.Connection == nil:
			case t == schema.Query:
				root = append(root, f)
			default:
				nested = append(nested, f)
			}
		}
	}
	return append(root, nested...)
}
