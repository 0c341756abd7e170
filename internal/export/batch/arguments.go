package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// checkArguments refuses what no filter or order reads, since a misspelt filter would export every row.
// GraphQL's validation does that for a query, and an export has none.
func checkArguments(c *model.Connection, given map[string]any) error {
	if len(c.SortPath) == 0 {
		return checkInput(c.Input, given, "")
	}
	argument := c.SortPath[0]
	if len(c.SortPath) > 1 && given[argument] != nil {
		order := &model.FilterInput{Values: slices.Concat(c.SortPath[1:], c.DirectionPath[min(1, len(c.DirectionPath)):])}
		if err := checkInput(order, given[argument], argument); err != nil {
			return err
		}
	}
	return checkInput(&model.FilterInput{Filters: c.Input.Filters, Values: append(slices.Clip(c.Input.Values), argument)}, given, "")
}

func checkInput(in *model.FilterInput, value any, path string) error {
	known := slices.Clone(in.Values)
	for _, f := range in.Filters {
		known = append(known, f.Name)
	}
	given, isObject := value.(map[string]any)
	if !isObject && value != nil {
		return fmt.Errorf("%s is an input object; write it as {%s: …}", path, strings.Join(known[:min(1, len(known))], ""))
	}
	if path != "" {
		path += "."
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) {
			known = slices.Compact(slices.Sorted(slices.Values(known)))
			return fmt.Errorf("%s%s is no filter or order of this connection; %s", path, name,
				nearest.Or(name, known, "an export takes "+cmp.Or(strings.Join(known, ", "), "no arguments")+" here"))
		}
	}
	for _, f := range in.Filters {
		for _, item := range inputsOf(f, given[f.Name]) {
			if err := checkInput(f.Input, item, path+f.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// inputsOf returns the input objects in a filter's value.
func inputsOf(f *model.Filter, value any) []any {
	switch {
	case f.Input == nil || value == nil:
		return nil
	case f.Kind == model.And || f.Kind == model.Or:
		return scalar.Items(value)
	}
	return []any{value}
}

// SourcesOf names the sources that an export reads: those of the connection's rows, and those that its filters
// go to with these arguments.
func SourcesOf(f *model.Field, args map[string]any) []string {
	sources := map[string]bool{}
	addSources(sources, f.Target)
	addFilterSources(sources, f.Connection.Input, args, 0)
	return slices.Sorted(maps.Keys(sources))
}

// addSources adds those of a target's tables, and those that the paths of its rules lead through.
func addSources(sources map[string]bool, target *model.Target) {
	addTables(sources, target)
	for _, m := range target.Members {
		addRuleSources(sources, m.Type)
	}
	if target.Through != nil {
		addRuleSources(sources, target.Through.Type)
	}
}

func addTables(sources map[string]bool, target *model.Target) {
	for _, table := range target.Parts() {
		sources[table.Source] = true
	}
}

func addRuleSources(sources map[string]bool, t *model.Type) {
	rules := []*model.Restriction{t.Restrict}
	for _, derived := range t.Derived {
		rules = append(rules, derived.Rule)
	}
	for _, rule := range rules {
		if rule == nil {
			continue
		}
		for _, step := range rule.Steps {
			addTables(sources, step.Target)
		}
	}
}

func addFilterSources(sources map[string]bool, in *model.FilterInput, object map[string]any, depth int) {
	for _, f := range in.Filters {
		value, given := object[f.Name]
		if !given && f.Default != nil {
			value, _ = f.Default.Value(nil)
		}
		if value == nil || depth > 2*model.MaxFilterDepth { // binding refuses what is too deep
			continue
		}
		for _, target := range f.Reached {
			addSources(sources, target)
		}
		for _, item := range inputsOf(f, value) {
			inner, _ := item.(map[string]any)
			addFilterSources(sources, f.Input, inner, depth+1)
		}
	}
}
