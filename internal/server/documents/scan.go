package documents

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
)

// maxName bounds names, since an alias is repeated in the reply for every row.
const maxName = 512

type scanResult struct {
	tokens  int
	longest int // bytes in the longest name or string
}

// maxNesting bounds brackets of all kinds, leaving room for an inline fragment at every level.
func (s *Store) maxNesting() int { return max(64, 2*s.limits.MaxDepth) }

// scan refuses a text that would be too costly to parse.
func (s *Store) scan(source *ast.Source) (scanResult, *gqlerror.Error) {
	var result scanResult
	nesting := 0
	for lex := lexer.New(source); ; {
		token, err := lex.ReadToken()
		if err != nil {
			return result, unreadable(source, token, err)
		}
		switch token.Kind {
		case lexer.EOF:
			return result, nil
		case lexer.BraceL, lexer.BracketL:
			nesting++
		case lexer.BraceR, lexer.BracketR:
			nesting--
		case lexer.Comment:
		default:
			result.longest = max(result.longest, len(token.Value))
		}
		result.tokens++
		switch {
		case result.tokens > s.limits.MaxTokens:
			return result, tooCostly("the document has more than %d tokens (max-tokens); split it, or move values into variables", s.limits.MaxTokens)
		case nesting > s.maxNesting():
			return result, at(tooCostly("the document nests brackets more than %d deep (max-depth); flatten it", s.maxNesting()), new(token.Pos))
		case token.Kind == lexer.Name && len(token.Value) > maxName:
			return result, at(tooCostly("a name is longer than %d characters; shorten it", maxName), new(token.Pos))
		}
	}
}

// fingerprint is the same for texts that differ only in white space, commas and comments.
// The text must have passed scan.
func fingerprint(source *ast.Source) (sum [sha256.Size]byte) {
	hash := sha256.New()
	for lex := lexer.New(source); ; {
		token, err := lex.ReadToken()
		if err != nil || token.Kind == lexer.EOF {
			hash.Sum(sum[:0])
			return sum
		}
		if token.Kind != lexer.Comment {
			fmt.Fprintf(hash, "%d %d %s", token.Kind, len(token.Value), token.Value)
		}
	}
}

// unreadable returns the lexer's error, which shows only the first byte of a character that a word processor put in.
func unreadable(source *ast.Source, token lexer.Token, err error) *gqlerror.Error {
	failure := coded(gqlerror.WrapIfUnwrapped(err), errcode.ParseFailed)
	if !strings.Contains(failure.Message, "unexpected character") {
		return failure
	}
	before := token.Pos.Start // in characters
	for _, first := range source.Input {
		if before == 0 && first >= utf8.RuneSelf {
			failure.Message = fmt.Sprintf("%#U cannot stand outside a string; use plain quotes and spaces, and ASCII in names", first)
		}
		before--
	}
	return failure
}
