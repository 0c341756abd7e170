package plan

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/lru"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// These estimate the memory that a plan holds, with the syntax tree that it keeps alive.
const (
	bytesPerCharacter = 64
	bytesPerField     = 256
	bytesPerTable     = 4096
)

// GoField says how an application's generated code gets a field. It is relay.BoundField, which documents it.
type GoField struct {
	Name       string
	Code       bool
	Directives []string
	Arguments  []string
}

// Planner plans the documents of one schema. It is safe for concurrent use.
type Planner struct {
	model     *model.Schema
	sources   map[string]connection.Source
	goFields  map[string]GoField
	documents *lru.Cache[*document]
}

// New returns a planner that keeps about cacheBytes of plans. goFields is keyed by "Type.field", and is nil
// unless the schema is an application's.
func New(schema *model.Schema, sources map[string]connection.Source, goFields map[string]GoField, cacheBytes int) *Planner {
	return &Planner{model: schema, sources: sources, goFields: goFields, documents: lru.New[*document](cacheBytes)}
}

// document holds the plans of one query text. Its selections are known by their positions in the text, so
// the plans serve any syntax tree of that text.
type document struct {
	text string // empty if the document is not cached
	tree *ast.QueryDocument
	// conditions names the variables that @skip and @include read. Each setting of them has plans of its own.
	conditions []string

	mu    sync.Mutex
	steps map[stepKey]*Step
	roots map[string]*Object
	bytes int

	lastReply atomic.Int64 // its length
}

// Operation gives one request the plans of its document.
type Operation struct {
	planner  *Planner
	document *document
	context  *graphql.OperationContext
	// setting has a byte for each of the document's conditions, which is 1 if the variable is true.
	setting string
}

// ForText returns an operation that has the same plans as all requests with its text.
func (p *Planner) ForText(op *graphql.OperationContext) Operation {
	d, ok := p.documents.Get(op.RawQuery)
	if !ok {
		d = p.newDocument(op.Doc, op.RawQuery)
	}
	return p.operation(d, op)
}

// ForTree is [Planner.ForText] for an application, where requests must also have the same syntax tree. An
// extension may cut from the tree what a caller must not see, and the text does not show that.
func (p *Planner) ForTree(op *graphql.OperationContext) Operation {
	if !slices.Contains(op.Doc.Operations, op.Operation) {
		return p.operation(p.newDocument(op.Doc, ""), op)
	}
	d, ok := p.documents.Get(op.RawQuery)
	if !ok || d.tree != op.Doc {
		d = p.newDocument(op.Doc, op.RawQuery)
	}
	return p.operation(d, op)
}

func (p *Planner) operation(d *document, op *graphql.OperationContext) Operation {
	setting := make([]byte, len(d.conditions))
	for i, name := range d.conditions {
		if op.Variables[name] == true {
			setting[i] = 1
		}
	}
	return Operation{planner: p, document: d, context: op, setting: string(setting)}
}

func (p *Planner) newDocument(tree *ast.QueryDocument, text string) *document {
	d := &document{
		text:  strings.Clone(text),
		tree:  tree,
		steps: map[stepKey]*Step{},
		roots: map[string]*Object{},
		bytes: len(text) * bytesPerCharacter,
	}
	for _, operation := range tree.Operations {
		d.findConditions(operation.SelectionSet)
	}
	for _, fragment := range tree.Fragments {
		d.findConditions(fragment.SelectionSet)
	}
	slices.Sort(d.conditions)
	d.conditions = slices.Compact(d.conditions)
	p.cache(d)
	return d
}

// cache stores a document under its present size. An extension may supply a syntax tree with no text to store it under.
func (p *Planner) cache(d *document) {
	if d.text != "" {
		p.documents.Add(d.text, d, d.bytes)
	}
}

func (d *document) findConditions(set ast.SelectionSet) {
	for _, selection := range set {
		directives, inner := contentsOf(selection)
		for _, directive := range directives {
			condition := conditionOf(directive)
			if condition != nil && condition.Kind == ast.Variable {
				d.conditions = append(d.conditions, condition.Raw)
			}
		}
		d.findConditions(inner)
	}
}

// ReplySize guesses the length of the reply from the document's last, so that its buffer seldom has to grow.
func (o *Operation) ReplySize() int {
	last := int(o.document.lastReply.Load())
	return min(last+last/8+256, 1<<20)
}

// RecordReplySize informs the next guess.
func (o *Operation) RecordReplySize(length int) { o.document.lastReply.Store(int64(length)) }
