package execute

import (
	"context"
	"strconv"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// LinksKey is the GraphQL extension by which the HTTP layer gets what it needs for Link headers.
//
// In a request it is true if links are wanted. In a response it maps each relation, such as "next", to the
// variables that must change to get that page. There "" stands for null, and "#20" for the number 20.
const LinksKey = "riffle.links"

// PageLinks works out the links of an operation that has one connection at its root. A nil one does nothing.
type PageLinks struct {
	batch *Batch
	// variables names the variable of each argument that is one, and nullable says whether it may be null.
	variables map[string]string
	nullable  map[string]bool
}

// AsksForLinks reports whether the HTTP layer wants links.
func (r *Request) AsksForLinks() bool { return r.Operation.Extensions[LinksKey] == true }

// WantLinks returns nil unless links are asked for and can be made. Call it before the batches are loaded:
// links need the page's flags, whether or not they are selected.
func (r *Request) WantLinks(batches []*Batch) *PageLinks {
	if !r.AsksForLinks() {
		return nil
	}
	l := &PageLinks{batch: onlyConnection(batches), variables: map[string]string{}, nullable: map[string]bool{}}
	if l.batch == nil {
		return nil
	}
	for _, arg := range l.batch.invocation.Step.Syntax.Arguments {
		if arg.Value.Kind == ast.Variable {
			definition := r.Operation.Operation.VariableDefinitions.ForName(arg.Value.Raw)
			l.variables[arg.Name] = arg.Value.Raw
			l.nullable[arg.Name] = !definition.Type.NonNull
		}
	}
	if l.variables["after"] == "" && l.variables["before"] == "" {
		return nil
	}
	want := &l.batch.invocation.request.Want
	want.Rows = true
	want.HasNext = true
	want.HasPrevious = want.HasPrevious || l.variables["before"] != ""
	return l
}

// onlyConnection returns the batch that reads a connection, or nil unless there is exactly one.
func onlyConnection(batches []*Batch) (only *Batch) {
	for _, b := range batches {
		if b.invocation.Step.Connection == nil {
			continue
		}
		if only != nil {
			return nil
		}
		only = b
	}
	return only
}

// Register puts the links of the loaded page into the response.
func (l *PageLinks) Register(ctx context.Context) {
	if l == nil || l.batch.results[0].Err != nil {
		return
	}
	page := l.batch.results[0].Page
	size := "#" + strconv.Itoa(page.Size)
	links := map[string]map[string]string{}
	add := func(relation string, arguments map[string]string) {
		if changes, ok := l.changes(arguments); ok {
			links[relation] = changes
		}
	}
	addFromEdge := func(relation, cursorArgument, sizeArgument string, edge int) {
		if cursor, err := page.AppendCursor(nil, edge); err == nil {
			add(relation, map[string]string{cursorArgument: string(cursor), sizeArgument: size})
		}
	}
	add("first", map[string]string{"first": size})
	if len(page.Edges) > 0 && page.HasNext {
		addFromEdge("next", "after", "first", len(page.Edges)-1)
	}
	if len(page.Edges) > 0 && page.HasPrevious {
		addFromEdge("prev", "before", "last", 0)
	}
	graphql.RegisterExtension(ctx, LinksKey, links)
}

// changes returns the variables that give some paging arguments these values, and the others none. It reports
// false if variables cannot do that, as when a cursor is written into the query's text.
func (l *PageLinks) changes(values map[string]string) (map[string]string, bool) {
	p := l.batch.invocation.request.Paging
	given := map[string]bool{
		"first":  p.First != nil,
		"last":   p.Last != nil,
		"after":  p.After != "",
		"before": p.Before != "",
		"skip":   p.Skip > 0,
		"seek":   !p.Seek.IsNull() && values["after"] == "" && values["before"] == "", // a cursor overrides it
		"around": p.Around != nil && values["after"] == "" && values["before"] == "",
	}
	changes := map[string]string{}
	for argument, isGiven := range given {
		variable, value := l.variables[argument], values[argument]
		switch {
		case value != "" && variable != "":
			changes[variable] = value
		case value != "":
			// A size may stay as it is written, or go to the default.
			if argument == "after" || argument == "before" {
				return nil, false
			}
		case isGiven && !l.nullable[argument]:
			return nil, false
		case isGiven:
			changes[variable] = ""
		}
	}
	return changes, true
}
