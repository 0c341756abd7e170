package relay

import (
	"context"
	"strconv"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// linksKey is the extension by which the HTTP layer asks for, and gets, the makings of Link headers:
// for each relation the variables that change, where "" is null and "#20" is the number 20.
const linksKey = "riffle.links"

// pageLinks is the only root connection of an operation, and the variables that its arguments are.
type pageLinks struct {
	read      *read
	variables map[string]string
	nullable  map[string]bool
}

// wantLinks returns nil unless links are asked for and can be made. They need the flags, selected or not.
func (r *request) wantLinks(reads []*read) *pageLinks {
	if r.operation.Extensions[linksKey] != true {
		return nil
	}
	l := &pageLinks{variables: map[string]string{}, nullable: map[string]bool{}}
	for _, one := range reads {
		if one.field != nil {
			if l.read != nil {
				return nil
			}
			l.read = one
		}
	}
	if l.read == nil {
		return nil
	}
	for _, arg := range l.read.Arguments {
		if arg.Value.Kind == ast.Variable {
			def := r.operation.Operation.VariableDefinitions.ForName(arg.Value.Raw)
			l.variables[arg.Name], l.nullable[arg.Name] = arg.Value.Raw, !def.Type.NonNull
		}
	}
	if l.variables["after"]+l.variables["before"] == "" {
		return nil
	}
	want := &l.read.request.Want
	want.Rows, want.HasNext, want.HasPrevious = true, true, want.HasPrevious || l.variables["before"] != ""
	return l
}

func (l *pageLinks) register(ctx context.Context) {
	if l == nil || l.read.results[0].err != nil {
		return
	}
	page, links := l.read.results[0].page, map[string]map[string]string{}
	add := func(relation string, arguments map[string]string) {
		if changes, ok := l.changes(arguments); ok {
			links[relation] = changes
		}
	}
	size := "#" + strconv.Itoa(page.Size)
	from := func(relation, argument, sizeArgument string, edge int) {
		if cursor, err := page.AppendCursor(nil, edge); err == nil {
			add(relation, map[string]string{argument: string(cursor), sizeArgument: size})
		}
	}
	add("first", map[string]string{"first": size})
	if n := len(page.Edges); n > 0 {
		if page.HasNext {
			from("next", "after", "first", n-1)
		}
		if page.HasPrevious {
			from("prev", "before", "last", 0)
		}
	}
	graphql.RegisterExtension(ctx, linksKey, links)
}

// changes returns the variables that give the paging arguments these values, and the others none.
func (l *pageLinks) changes(values map[string]string) (map[string]string, bool) {
	p := l.read.request.Paging
	given := map[string]bool{
		"first": p.First != nil, "last": p.Last != nil, "after": p.After != "", "before": p.Before != "", "skip": p.Skip > 0,
		"seek": !p.Seek.IsNull() && values["after"]+values["before"] == "", // a cursor overrides it
	}
	changes := map[string]string{}
	for argument, isGiven := range given {
		switch variable, value := l.variables[argument], values[argument]; {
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
