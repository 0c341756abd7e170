package relay

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// These estimate the memory that a plan holds, with the syntax tree that it keeps alive.
const (
	bytesPerCharacter = 64
	bytesPerStep      = 256
	bytesPerTable     = 4096
)

// document holds the plans of one query text. Its parts are found by their positions in the text, so they
// serve any syntax tree of it.
type document struct {
	text string // empty if it is not cached
	tree *ast.QueryDocument
	// switches are the variables that @skip and @include read. Each setting of them has its own plans.
	switches []string

	mu     sync.Mutex
	links  map[linkKey]*link
	shapes map[string]*shape
	size   int

	lastReply atomic.Int64
}

// replySize guesses how much room the next reply needs, so that its buffer seldom grows.
func (d *document) replySize() int { return min(int(d.lastReply.Load())*9/8+256, 1<<20) }

func (s *service) document(op *graphql.OperationContext) *document {
	if d, ok := s.plans.Get(op.RawQuery); ok {
		return d
	}
	return s.newDocument(op, op.RawQuery)
}

// documentOfTree shares plans only between requests with the same syntax tree. An application's extension
// may cut from the tree what a caller must not see, and the text does not show that.
func (s *service) documentOfTree(op *graphql.OperationContext) *document {
	if !slices.Contains(op.Doc.Operations, op.Operation) {
		return s.newDocument(op, "")
	}
	if d, ok := s.plans.Get(op.RawQuery); ok && d.tree == op.Doc {
		return d
	}
	return s.newDocument(op, op.RawQuery)
}

func (s *service) newDocument(op *graphql.OperationContext, text string) *document {
	d := &document{text: strings.Clone(text), tree: op.Doc, links: map[linkKey]*link{}, shapes: map[string]*shape{}}
	d.size = len(d.text) * bytesPerCharacter
	for _, operation := range op.Doc.Operations {
		d.findSwitches(operation.SelectionSet)
	}
	for _, fragment := range op.Doc.Fragments {
		d.findSwitches(fragment.SelectionSet)
	}
	slices.Sort(d.switches)
	d.switches = slices.Compact(d.switches)
	if d.text != "" { // an extension may supply a syntax tree without its text
		s.plans.Add(d.text, d, d.size)
	}
	return d
}

func (d *document) findSwitches(set ast.SelectionSet) {
	for _, selection := range set {
		directives, below := parts(selection)
		for _, directive := range directives {
			if v := condition(directive); v != nil && v.Kind == ast.Variable {
				d.switches = append(d.switches, v.Raw)
			}
		}
		d.findSwitches(below)
	}
}

func parts(selection ast.Selection) (ast.DirectiveList, ast.SelectionSet) {
	switch s := selection.(type) {
	case *ast.Field:
		return s.Directives, s.SelectionSet
	case *ast.InlineFragment:
		return s.Directives, s.SelectionSet
	case *ast.FragmentSpread:
		return s.Directives, nil
	}
	return nil, nil
}

// condition returns the argument of a @skip or an @include, and nil for another directive.
func condition(d *ast.Directive) *ast.Value {
	if arg := d.Arguments.ForName("if"); arg != nil && (d.Name == "skip" || d.Name == "include") {
		return arg.Value
	}
	return nil
}

// selected is a field of a reply: all the fields of a document that share its name there.
type selected struct {
	*ast.Field
	set ast.SelectionSet
	// directed is true if it has a directive that an application runs.
	directed bool
}

// identity tells selections apart within a document, given the same switches.
func (s selected) identity(prefix string) string {
	id := []byte(prefix)
	if s.Field != nil {
		id = binary.AppendUvarint(id, uint64(s.Position.Start))
	}
	for _, selection := range s.set {
		id = binary.AppendUvarint(id, uint64(selection.GetPosition().Start))
	}
	return string(id)
}

// covers reports whether s selects all that another does. gqlgen sometimes runs a field in two halves.
func (s selected) covers(other selected) bool {
	return s.Alias == other.Alias && !slices.ContainsFunc(other.set, func(want ast.Selection) bool {
		return !slices.ContainsFunc(s.set, func(have ast.Selection) bool { return have.GetPosition().Start == want.GetPosition().Start })
	})
}

// collector is CollectFields of the specification. gqlgen's splits a field that the fragments of two
// interfaces both select, and only the first half is then written.
type collector struct {
	op      *graphql.OperationContext
	schema  *ast.Schema
	object  *ast.Definition
	fields  []selected
	byAlias map[string]int
	spread  map[string]bool
	visited int
}

func (c *collector) collect(set ast.SelectionSet) {
	for _, selection := range set {
		c.visited++
		directives, below := parts(selection)
		if slices.ContainsFunc(directives, c.excludes) {
			continue
		}
		switch s := selection.(type) {
		case *ast.Field:
			i, seen := c.byAlias[s.Alias]
			if !seen {
				i, c.byAlias[s.Alias], c.fields = len(c.fields), len(c.fields), append(c.fields, selected{Field: s})
			}
			f := &c.fields[i]
			f.set, f.directed = append(f.set, below...), f.directed || isDirected(s)
		case *ast.InlineFragment:
			if c.applies(s.TypeCondition) {
				c.collect(below)
			}
		case *ast.FragmentSpread:
			if fragment := c.op.Doc.Fragments.ForName(s.Name); !c.spread[s.Name] && c.applies(fragment.TypeCondition) {
				c.spread[s.Name] = true
				c.collect(fragment.SelectionSet)
			}
		}
	}
}

func isDirected(f *ast.Field) bool {
	return slices.ContainsFunc(f.Directives, func(d *ast.Directive) bool { return condition(d) == nil })
}

func (c *collector) excludes(d *ast.Directive) bool {
	v := condition(d)
	if v == nil {
		return false
	}
	on := v.Raw == "true"
	if v.Kind == ast.Variable {
		on = c.op.Variables[v.Raw] == true
	}
	return on == (d.Name == "skip")
}

func (c *collector) applies(typeName string) bool {
	return typeName == "" || typeName == c.object.Name ||
		slices.ContainsFunc(c.schema.GetImplements(c.object), func(def *ast.Definition) bool { return def.Name == typeName })
}
