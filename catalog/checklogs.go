package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/riffle-graphql/riffle/internal/live/changelog"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Triggers says whether a table under a live list or a read model has the triggers of the change log.
type Triggers struct {
	Source string `json:"source"`
	Table  string `json:"table"`
	// Status is "logged", "partial" if some changes fire no trigger, "stale", "missing", or "unsupported".
	Status string `json:"status"`
}

// checkLogs reports on the change log of each source that could use one. A source need not have it.
func (k *checker) checkLogs(ctx context.Context, schema *model.Schema) {
	bySource := map[string][]model.Table{}
	for _, table := range changelog.Wanted(schema) {
		bySource[table.Source] = append(bySource[table.Source], table)
	}
	for _, name := range slices.Sorted(maps.Keys(bySource)) {
		if log := changelog.Of(schema, name, k.sources[name]); log != nil && !slices.Contains(k.Skip, name) {
			k.checkLog(ctx, name, log, bySource[name])
		}
	}
}

func (k *checker) checkLog(ctx context.Context, source string, log *changelog.Log, tables []model.Table) {
	status, err := log.Inspect(ctx)
	if err == nil {
		_, err = log.Read(ctx, status, nil, 1)
	}
	if err != nil {
		k.Warnings.add(nil, "source %q: %v", source, err)
		return
	}
	if status.Unpruned {
		k.Warnings.add(nil, "the change log of the source %q is not being pruned; schedule this: %s", source, log.PruneStatement())
	}
	for _, table := range tables {
		refusal, err := log.Refusal(ctx, table.Name)
		if err != nil {
			continue // the check of the table itself says why
		}
		if refusal != "" {
			k.Triggers = append(k.Triggers, Triggers{source, table.Name, "unsupported"})
			continue
		}
		found := status.Tables[table.Name]
		k.Triggers = append(k.Triggers, Triggers{source, table.Name, found.Coverage.String()})
		switch {
		case found.Coverage == changelog.Partial:
			k.Warnings.add(table.Position, "the change log cannot have every change to %q: %s; its live lists are polled, and its read models need --repair", table.Name, found.Reason)
		case found.Coverage == changelog.Stale:
			k.Warnings.add(table.Position, "the triggers of %q are stale: %s; run the script of: riffle triggers %s", table.Name, found.Reason, source)
		case found.Coverage == changelog.Missing && status.Installed:
			k.Warnings.add(table.Position, "%q has no triggers, though its source has a change log; run the script of: riffle triggers %s", table.Name, source)
		}
	}
}
