package execute

import (
	"context"
	"strings"

	"github.com/riffle-graphql/riffle/catalog"
)

// check compares the schema with the sources. If one is joining, it logs only the warnings about that one.
func (s *Service) check(ctx context.Context, c *catalog.Catalog, joining string, skip []string) error {
	options := catalog.CheckOptions{AllowMissingIndex: s.Config.AllowMissingIndex, Skip: skip}
	report := c.Check(ctx, s.Config.Sources, options)
	if len(report.Errors) > 0 {
		return report.Errors
	}
	for _, warning := range report.Warnings {
		if joining == "" || strings.Contains(warning.Message, joining) {
			s.Config.Logger.Warn(warning.String())
		}
	}
	return nil
}
