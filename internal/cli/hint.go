package cli

import (
	"regexp"

	"github.com/riffle-graphql/riffle/internal/server/config"
)

const unindexedHint = "This inferred schema's sorts and filters follow the indexes; riffle serve --unindexed offers the others too."

// lacksSortOrFilter matches gqlparser's messages for an order or a filter that an inferred schema does not have.
var lacksSortOrFilter = regexp.MustCompile(
	`^(Unknown argument "(orderBy|filter)"|Value "\w+" does not exist in "\w+Sort\d*!?" enum|Field "\w+" is not defined by type "\w+Filter")`)

// hintFor tells the client of an inferred schema why a sort or a filter is missing. It returns nil if none is.
func hintFor(c *config.Config) func(message string) string {
	if len(c.Schema) > 0 || c.Unindexed {
		return nil
	}
	return func(message string) string {
		if lacksSortOrFilter.MatchString(message) {
			return unindexedHint
		}
		return ""
	}
}
