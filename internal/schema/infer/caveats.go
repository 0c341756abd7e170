package infer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// review asks a source what it foresees for its tables, and notes that on them. It removes the tables that the source
// says to omit, and returns the comments on those.
func review(ctx context.Context, source Source, tables map[string]*table) ([]string, error) {
	reviewer, ok := source.Describer.(connection.Reviewer)
	if !ok {
		return nil, nil
	}
	caveats, err := reviewer.Caveats(ctx, slices.Sorted(maps.Keys(tables)))
	if err != nil {
		return nil, err
	}
	omitted := map[string][]string{}
	for _, caveat := range caveats {
		t := tables[caveat.Table]
		switch {
		case caveat.Omitted:
			omitted[caveat.Message] = append(omitted[caveat.Message], fmt.Sprintf("%q", caveat.Table))
			delete(tables, caveat.Table)
		case t != nil && caveat.Unindexed == nil:
			t.notes = append(t.notes, "This table "+caveat.Message+".")
		}
	}
	var comments []string
	for message, names := range omitted {
		slices.Sort(names)
		if len(names) == 1 {
			comments = append(comments, fmt.Sprintf("The table %s of %s is left out: it %s.", names[0], source.Name, message))
		} else {
			comments = append(comments, fmt.Sprintf("The tables %s of %s are left out: each %s.", strings.Join(names, ", "), source.Name, message))
		}
	}
	slices.Sort(comments)
	return comments, nil
}
