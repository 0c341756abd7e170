// Package documents turns the text or the ID that a client sends into a validated GraphQL document,
// at a cost that is bounded whatever the text.
//
// A new text passes these steps, each of which makes the next one safe to run:
//
//  1. scan: tokens and brackets are counted, with nothing built.
//  2. measure: the parsed document is sized as if its fragments were expanded, without expanding them.
//  3. expand: response names are counted, and introspection is priced.
//  4. validate: gqlparser's rules run until they have found enough errors.
//  5. merge: fields with one response name must agree.
//
// A text that passed is cached, and then costs one look-up.
package documents

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"runtime"
	"strings"

	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/lru"
	"github.com/riffle-graphql/riffle/internal/server/config"
)

// NotFound is the code that tells a client of automatic persisted queries to send the text.
const NotFound connection.Code = "PERSISTED_QUERY_NOT_FOUND"

// bytesPerToken is an upper estimate of the memory that a parsed document takes.
const bytesPerToken = 384

// Document is a query that is valid and within the limits. Requests share it, so it must not be changed.
type Document struct {
	Text string
	AST  *ast.QueryDocument
	// Size estimates the bytes that it takes.
	Size int
}

// Store prepares documents for one schema. It is safe for concurrent use.
type Store struct {
	schema        *ast.Schema
	limits        config.Limits
	introspection *schemaSize // nil if introspection is off
	allowed       *allowList  // nil if any operation may run
	parsed        *lru.Cache[*Document]
	persisted     *lru.Cache[string] // texts by their hashes
	// preparing has a place for each core. More would finish no sooner, and each holds a syntax tree.
	preparing chan struct{}
}

// NewStore returns a Store. It reads and checks the allow-list, if there is one.
func NewStore(schema *ast.Schema, c *config.Config) (*Store, error) {
	quarter := c.Limits.QueryCache / 4
	s := &Store{
		schema: schema, limits: c.Limits, parsed: lru.New[*Document](3 * quarter), persisted: lru.New[string](quarter),
		preparing: make(chan struct{}, runtime.GOMAXPROCS(0)),
	}
	if c.HTTP.Introspection {
		s.introspection = sizeOf(schema)
	}
	var err error
	if len(c.HTTP.Operations) > 0 {
		s.allowed, err = s.readAllowList(c.HTTP.Operations)
	}
	return s, err
}

// Successor returns a Store for another schema, with the allow-list as it is now. It knows the same persisted texts.
func (s *Store) Successor(schema *ast.Schema, c *config.Config) (*Store, error) {
	next, err := NewStore(schema, c)
	if err != nil {
		return nil, err
	}
	next.persisted, next.preparing = s.persisted, s.preparing
	return next, nil
}

// Get returns the document for a text, for an ID, or for a text that is to be kept under an ID.
// An ID is the text's SHA-256 in hexadecimal, or its name in the allow-list.
func (s *Store) Get(ctx context.Context, text, id string) (*Document, gqlerror.List) {
	id = strings.TrimPrefix(id, "sha256:")
	if text == "" {
		known, ok := s.textOf(id)
		if !ok {
			// Clients match this message.
			return nil, gqlerror.List{Errorf(NotFound, "PersistedQueryNotFound")}
		}
		return s.byText(ctx, known)
	}
	if id == "" || s.allowed != nil {
		return s.byText(ctx, text)
	}
	hash := hashOf(text)
	if !strings.EqualFold(id, hash) {
		return nil, gqlerror.List{Errorf(connection.BadUserInput, "the persisted query's hash is not the SHA-256 of the query; send that, in hexadecimal")}
	}
	doc, errs := s.byText(ctx, text)
	if doc != nil {
		s.persisted.Add(hash, doc.Text, len(doc.Text))
	}
	return doc, errs
}

func (s *Store) textOf(id string) (string, bool) {
	if s.allowed != nil {
		text, ok := s.allowed.byID[id]
		return text, ok
	}
	return s.persisted.Get(strings.ToLower(id))
}

func (s *Store) byText(ctx context.Context, text string) (*Document, gqlerror.List) {
	if doc, ok := s.parsed.Get(text); ok {
		return doc, nil
	}
	select {
	case s.preparing <- struct{}{}:
	case <-ctx.Done():
		return nil, gqlerror.List{tooCostly("the request ended before its document was read")}
	}
	defer func() { <-s.preparing }()
	// The text may be a slice of something larger, which the cache would keep alive uncounted.
	source := &ast.Source{Input: strings.Clone(text)}
	scanned, err := s.scan(source)
	if err != nil {
		return nil, gqlerror.List{err}
	}
	if s.allowed != nil && !s.allowed.prints[fingerprint(source)] {
		return nil, gqlerror.List{Errorf(connection.BadUserInput, "this server runs only the operations on its allow-list, and this is not one of them")}
	}
	tree, errs := s.prepare(source, scanned)
	if errs != nil {
		return nil, errs
	}
	// Strings with escapes are copied out of the text.
	doc := &Document{Text: source.Input, AST: tree, Size: scanned.tokens*bytesPerToken + len(text)}
	s.parsed.Add(doc.Text, doc, doc.Size)
	return doc, nil
}

func (s *Store) prepare(source *ast.Source, scanned scanResult) (*ast.QueryDocument, gqlerror.List) {
	doc, err := parser.ParseQuery(source)
	if err != nil {
		return nil, gqlerror.List{coded(gqlerror.WrapIfUnwrapped(err), errcode.ParseFailed)}
	}
	if len(doc.Operations) == 0 {
		return nil, gqlerror.List{Errorf(errcode.ValidationFailed, "the document has no operation; send one, such as { __typename }")}
	}
	c := newChecker(s, doc)
	if err := c.measure(); err != nil {
		return nil, gqlerror.List{err}
	}
	for _, op := range doc.Operations {
		if err := c.expand([]ast.SelectionSet{op.SelectionSet}); err != nil {
			return nil, gqlerror.List{err}
		}
	}
	if errs := s.validate(doc, scanned); errs != nil {
		return nil, errs
	}
	if err := c.merge(); err != nil {
		return nil, gqlerror.List{err}
	}
	dropDefer(doc)
	return doc, nil
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
