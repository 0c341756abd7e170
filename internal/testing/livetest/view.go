package livetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Result is one result of a subscription whose field has the alias list.
type Result struct {
	Data   struct{ List *Update }
	Errors []struct {
		Message    string
		Path       []any
		Extensions struct{ Code string }
	}
}

// Update is an event.
type Update struct {
	Reset          bool
	Order, Removed []string
	Added, Changed []Edge
	Page           *struct {
		Edges          []Edge
		MissingSources []string
	}
}

// Edge has the fields that the tests select.
type Edge struct {
	Cursor string
	Node   struct {
		ID     string
		Number int
		Note   string
		Author *struct{ Name string }
	}
}

// Receive returns the next result of a stream.
func Receive(s Stream) (*Result, error) {
	text, err := s.Next()
	if err != nil {
		return nil, err
	}
	result := &Result{}
	return result, json.Unmarshal(text, result)
}

// Code returns the code of the first error, if there is one.
func (r *Result) Code() string {
	if len(r.Errors) == 0 {
		return ""
	}
	return r.Errors[0].Extensions.Code
}

// View is the page of a client that knows only what added, changed and order tell it.
type View struct{ Edges []Edge }

// Apply applies an event, and fails if that does not follow from the events before it.
func (v *View) Apply(u *Update) error {
	known := map[string]Edge{}
	if !u.Reset {
		for _, e := range v.Edges {
			known[e.Node.ID] = e
		}
	}
	var errs []error
	for _, id := range u.Removed {
		if _, had := known[id]; !had || slices.Contains(u.Order, id) {
			errs = append(errs, fmt.Errorf("%s is removed, and was not on the last page, or is on this one", id))
		}
	}
	for i, e := range slices.Concat(u.Changed, u.Added) {
		if _, had := known[e.Node.ID]; had != (i < len(u.Changed)) || !slices.Contains(u.Order, e.Node.ID) {
			errs = append(errs, fmt.Errorf("%s is in the wrong one of added and changed, or is not on the page", e.Node.ID))
		}
		known[e.Node.ID] = e
	}
	v.Edges = make([]Edge, len(u.Order))
	for i, id := range u.Order {
		var had bool
		v.Edges[i], had = known[id]
		if !had {
			errs = append(errs, fmt.Errorf("%s is on the page, and was never sent", id))
		}
	}
	return errors.Join(errs...)
}
