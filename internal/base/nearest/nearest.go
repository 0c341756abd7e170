// Package nearest suggests the name that somebody probably meant.
package nearest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Or returns `did you mean "x"?` for the known name nearest to a wrong one, or otherwise if none is near.
// Case and the separators _ and - do not count.
func Or(name string, known []string, otherwise string) string {
	plain := strings.NewReplacer("_", "", "-", "")
	want := plain.Replace(strings.ToLower(name))
	best, limit := "", max(len(want)/3, min(len(want)-2, 2), 1)+1
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(want, plain.Replace(strings.ToLower(candidate))); d < limit {
			best, limit = candidate, d
		}
	}
	if best == "" {
		return otherwise
	}
	return fmt.Sprintf("did you mean %q?", best)
}
