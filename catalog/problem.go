package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// Problem is a mistake in a schema, or something to warn of. Its message ends with the remedy.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	// Kind is the same in problems that differ only in what they are about. Its text may change in any release.
	Kind string `json:"-"`
}

func (p Problem) String() string {
	if p.File == "" {
		return p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Problems is an error that lists mistakes, one to a line, in the order of the files.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func (ps *Problems) add(at *ast.Position, format string, args ...any) {
	p := Problem{Message: fmt.Sprintf(format, args...), Kind: format}
	if at != nil && at.Src != nil {
		p.File, p.Line = at.Src.Name, at.Line
	}
	*ps = append(*ps, p)
}

// addCaveat adds what a source says of a subject, such as a table. Each message is a kind of its own.
func (ps *Problems) addCaveat(at *ast.Position, subject, message string) {
	ps.add(at, "%s %s", subject, message)
	(*ps)[len(*ps)-1].Kind = message
}

// sorted also drops repeats, which come from a sort or a filter that several connections share.
func (ps Problems) sorted() Problems {
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(ps)
}

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}
