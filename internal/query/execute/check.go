package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// check compares the schema with the sources. If one is joining, it logs only the warnings about that one.
func (s *Service) check(ctx context.Context, c *catalog.Catalog, joining string, skip []string) error {
	options := catalog.CheckOptions{AllowMissingIndex: s.Config.AllowMissingIndex, Skip: skip, MaxCost: s.Config.MaxCost}
	report := c.Check(ctx, s.Config.Sources, options)
	if len(report.Errors) > 0 {
		return report.Errors
	}
	s.logWarnings(slices.DeleteFunc(report.Warnings, func(p catalog.Problem) bool { return !strings.Contains(p.Message, joining) }))
	return nil
}

// logWarnings writes one line, with the first warning of each kind. A large schema may have hundreds.
func (s *Service) logWarnings(warnings catalog.Problems) {
	if len(warnings) == 0 {
		return
	}
	var examples []string
	seen := map[string]bool{}
	for _, p := range warnings {
		if !seen[p.Kind] {
			seen[p.Kind] = true
			examples = append(examples, p.String())
		}
	}
	s.Config.Logger.Warn("the schema has warnings; riffle check --all lists them", "count", len(warnings), "examples", strings.Join(examples, " | "))
}

// checkSteps refuses a filter or a sort whose path goes through a relation that an application resolves. The
// resolver may hide rows, and the path would not know.
func checkSteps(schema *model.Schema, goFields map[string]plan.GoField) error {
	var refusals []error
	for _, t := range schema.Types {
		for _, f := range t.Fields {
			if at, isStep := schema.Steps[f]; isStep && goFields[f.Path()].Code {
				refusals = append(refusals, fmt.Errorf("%s:%d: the path goes through %s, which has a resolver that it cannot run; go through a @hidden relation without one",
					at.Src.Name, at.Line, f.Path()))
			}
		}
	}
	return errors.Join(refusals...)
}
