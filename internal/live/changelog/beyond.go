package changelog

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// beyond finds subqueries, and the clock. SQLite also takes a table's name after IN.
	beyond = regexp.MustCompile(`(?i)\b(select|table|current_\w+|localtime\w*|utc_\w+)\b|\bin\s+[^(\s]`)
	call   = regexp.MustCompile(`(\w+|["\x60])\s*\(`)
	// pure lists the words that may stand before a bracket: keywords, and functions of their arguments alone.
	pure = []string{"in", "and", "or", "not", "any", "when", "then", "else", "cast", "coalesce", "nullif", "lower", "upper", "length", "abs", "concat"}
)

// LooksBeyondItsRow reports whether an author's SQL might give another value for a row that has not changed, and so
// has no entry in the log.
func LooksBeyondItsRow(sql string) bool {
	return sql != "" && (beyond.MatchString(sql) || slices.ContainsFunc(call.FindAllStringSubmatch(sql, -1), func(match []string) bool {
		return !slices.Contains(pure, strings.ToLower(match[1]))
	}))
}
