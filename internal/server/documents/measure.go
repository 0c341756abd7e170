package documents

import (
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

const (
	// workPerField times max-fields bounds the nodes that validation visits. It visits a fragment
	// again for each operation and each fragment that reaches it.
	workPerField = 8
	// bytesPerWork weighs long strings, which are compared and copied wherever they are reached.
	bytesPerWork = 256
	// variablesPerWork weighs the search through an operation's variables at each use of one.
	variablesPerWork = 64
)

// checker checks one parsed document.
type checker struct {
	*Store
	doc       *ast.QueryDocument
	fragments map[string]*ast.FragmentDefinition
	sizes     map[*ast.FragmentDefinition]*size // nil while a fragment is being measured
	err       *gqlerror.Error                   // the first that measure found
	steps     int                               // taken by collect and merge
	price     float64                           // of the introspection seen so far
}

// size describes a selection set with its fragments expanded.
type size struct {
	fields int // and fragments, which cost as much to collect
	depth  int
	work   int // nodes of every kind, weighted
	uses   int // of variables
}

func (s *size) add(other size) {
	s.fields += other.fields
	s.work += other.work
	s.uses += other.uses
	s.depth = max(s.depth, other.depth)
}

func newChecker(s *Store, doc *ast.QueryDocument) *checker {
	c := &checker{Store: s, doc: doc, fragments: map[string]*ast.FragmentDefinition{}, sizes: map[*ast.FragmentDefinition]*size{}}
	for _, fragment := range doc.Fragments {
		if c.fragments[fragment.Name] == nil { // the validator too takes the first of a name
			c.fragments[fragment.Name] = fragment
		}
	}
	return c
}

func (c *checker) fail(err *gqlerror.Error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *checker) maxWork() int { return workPerField * c.limits.MaxFields }

func tooTangled() *gqlerror.Error {
	return tooCostly("the document reuses its fragments and values too often to be checked (max-fields); simplify it, or send one operation at a time")
}

// measure sizes each fragment once, so it takes linear time even where the expansion is exponential.
func (c *checker) measure() *gqlerror.Error {
	work := 0
	for _, op := range c.doc.Operations {
		total := c.measureSet(op.SelectionSet)
		total.add(c.measureDirectives(op.Directives))
		for _, variable := range op.VariableDefinitions {
			total.add(c.measureValue(variable.DefaultValue, 1))
			total.add(c.measureDirectives(variable.Directives))
		}
		work += total.work + total.uses*len(op.VariableDefinitions)/variablesPerWork
	}
	for _, fragment := range c.doc.Fragments {
		work += c.measureFragment(fragment).work
	}
	if work > c.maxWork() {
		c.fail(tooTangled())
	}
	return c.err
}

func (c *checker) measureSet(set ast.SelectionSet) size {
	var total size
	for _, selection := range set {
		if c.err != nil {
			return size{}
		}
		total.add(size{fields: 1, work: 1})
		total.add(c.measureSelection(selection))
		switch {
		case total.depth > c.limits.MaxDepth:
			c.fail(tooCostly("the query nests fields more than %d deep (max-depth); ask for the deeper part separately", c.limits.MaxDepth))
		case total.fields > c.limits.MaxFields:
			c.fail(tooCostly("the query has more than %d fields once its fragments are expanded (max-fields); split it", c.limits.MaxFields))
		}
	}
	return total
}

func (c *checker) measureSelection(selection ast.Selection) (total size) {
	switch s := selection.(type) {
	case *ast.Field:
		total = c.measureSet(s.SelectionSet)
		total.depth++
		total.add(c.measureArguments(s.Arguments))
		total.add(c.measureDirectives(s.Directives))
	case *ast.InlineFragment:
		total = c.measureSet(s.SelectionSet)
		total.add(c.measureDirectives(s.Directives))
	case *ast.FragmentSpread:
		if fragment := c.fragments[s.Name]; fragment != nil {
			total = c.measureFragment(fragment)
		}
		total.add(c.measureDirectives(s.Directives))
	}
	return total
}

func (c *checker) measureFragment(fragment *ast.FragmentDefinition) size {
	known, seen := c.sizes[fragment]
	if known != nil {
		return *known
	}
	if seen {
		c.fail(at(Errorf(errcode.ValidationFailed, "Cannot spread fragment %q within itself.", fragment.Name), fragment.Position))
		return size{}
	}
	c.sizes[fragment] = nil
	total := c.measureSet(fragment.SelectionSet)
	total.add(c.measureDirectives(fragment.Directives))
	c.sizes[fragment] = &total
	return total
}

func (c *checker) measureDirectives(directives ast.DirectiveList) size {
	total := size{work: len(directives)}
	for _, directive := range directives {
		total.add(c.measureArguments(directive.Arguments))
	}
	return total
}

func (c *checker) measureArguments(arguments ast.ArgumentList) (total size) {
	for _, argument := range arguments {
		total.add(c.measureValue(argument.Value, 1))
	}
	return total
}

// measureValue weighs a value by its level, since validation converts it again for each level above it.
func (c *checker) measureValue(value *ast.Value, level int) size {
	if value == nil {
		return size{}
	}
	if value.Kind == ast.ListValue && len(value.Children) > c.limits.MaxList {
		c.fail(at(c.listTooLong("a list"), value.Position))
	}
	total := size{work: level * (1 + len(value.Raw)/bytesPerWork)}
	if value.Kind == ast.Variable {
		total.uses = 1
	}
	for _, child := range value.Children {
		total.add(c.measureValue(child.Value, level+1))
	}
	return total
}
