package systemtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
)

// Walk follows a connection from one end to the other, and checks each page against the rows that it should have.
type Walk struct {
	// Field is a connection and those of its arguments that stay the same, as in "feed(allowPartial: true".
	// Parent, if set, is the root field of the row that it is nested in.
	Field, Parent string
	Size          int
	Backward      bool
	// Want holds the names of all rows, in the connection's order.
	Want []string

	// Done is true after the last page. Partial counts the pages that went without a source.
	Done    bool
	Partial int

	cursor string
	place  map[string]int // of the rows still to come
	last   int
}

// Step asks for the next page. A reply with errors leaves the walk where it was.
func (w *Walk) Step(ctx context.Context, c *Client) (*Reply, error) {
	arguments := "first: $size, after: $cursor"
	if w.Backward {
		arguments = "last: $size, before: $cursor"
	}
	selection := fmt.Sprintf(`list: %s %s) { edges { cursor node { __typename number note } }
		pageInfo { hasNextPage hasPreviousPage } missingSources }`, w.Field, arguments)
	if w.Parent != "" {
		selection = fmt.Sprintf("node: %s { %s }", w.Parent, selection)
	}
	reply, err := c.Post(ctx, "query($size: Int, $cursor: String) { "+selection+" }", Variables{"size": w.Size, "cursor": w.cursor})
	if err != nil || reply.Errors != nil {
		return reply, err
	}
	if w.Parent != "" && reply.Data.Node != nil {
		reply.Data = *reply.Data.Node
	}
	if err := w.take(reply.Data.List); err != nil {
		return reply, fmt.Errorf("%s %s), backward=%t: %w", w.Parent, w.Field, w.Backward, err)
	}
	return reply, nil
}

func (w *Walk) take(page *Page) error {
	if page == nil {
		return errors.New("neither a page nor an error")
	}
	if w.place == nil {
		w.place, w.last = make(map[string]int, len(w.Want)), -1
		for i, name := range w.Want {
			w.place[name] = i
			if w.Backward {
				w.place[name] = len(w.Want) - 1 - i
			}
		}
	}
	edges, more := slices.Clone(page.Edges), page.PageInfo.HasNextPage
	if w.Backward {
		slices.Reverse(edges)
		more = page.PageInfo.HasPreviousPage
	}
	if len(page.MissingSources) > 0 {
		w.Partial++
	} else if more && len(edges) != w.Size {
		return fmt.Errorf("a page of %d rows, not %d, before the end", len(edges), w.Size)
	}
	for i, edge := range edges {
		name := edge.Node.Name()
		place, due := w.place[name]
		switch {
		case !due:
			return fmt.Errorf("%s is repeated, or does not belong", name)
		case edge.Node.Note != Note(edge.Node.Number):
			return fmt.Errorf("%s has the note %q", name, edge.Node.Note)
		case place < w.last && (i > 0 || w.Partial == 0): // only the rows of a source that was missing come late
			return fmt.Errorf("%s is out of order", name)
		}
		delete(w.place, name)
		w.last, w.cursor = place, edge.Cursor
	}
	w.Done = !more
	if w.Done && len(w.place) > 0 {
		return fmt.Errorf("%d of %d rows were lost", len(w.place), len(w.Want))
	}
	return nil
}

// Next takes a step that must succeed.
func (w *Walk) Next(t testing.TB, c *Client) *Page {
	t.Helper()
	reply, err := w.Step(t.Context(), c)
	Must(t, err)
	if reply.Errors != nil {
		t.Fatalf("%s): %+v", w.Field, reply.Errors)
	}
	return reply.Data.List
}

// Finish takes the remaining steps, which must succeed.
func (w *Walk) Finish(t testing.TB, c *Client) {
	t.Helper()
	for !w.Done {
		w.Next(t, c)
	}
}
