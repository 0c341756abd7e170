package catalog

import (
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// File is one file of a schema. Its text is UTF-8, or UTF-16 with a byte order mark.
type File struct {
	Name, Text string
}

func (b *builder) parse(file File) {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), file.Text) // neither transformer fails
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	source, lines := &ast.Source{Name: file.Name, Input: text}, strings.Split(text, "\n")
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			b.add(&ast.Position{Src: source, Line: i + 1}, "this line is not UTF-8 text; save the file as UTF-8")
			return
		}
	}
	doc, err := parser.ParseSchema(source)
	if err == nil {
		b.doc.Merge(doc)
		return
	}
	if strings.Contains(err.Error(), lexer.Invalid.String()) {
		err = cmp.Or(lexerError(source), err)
	}
	p, column := problemOf(err)
	p.File, p.Message = file.Name, "syntax error: "+p.Message
	// The parser shows only the first byte of a character that a word processor put in.
	if line := []rune(lines[min(max(p.Line, 1), len(lines))-1]); column > 0 && column <= len(line) && line[column-1] >= utf8.RuneSelf {
		b.add(&ast.Position{Src: source, Line: p.Line}, "syntax error: %#U cannot stand outside a string; use plain quotes and spaces, and ASCII in names", line[column-1])
		return
	}
	b.Problems = append(b.Problems, p)
}

// lexerError finds what is wrong with a token that the parser calls only invalid.
func lexerError(source *ast.Source) error {
	for tokens := lexer.New(source); ; {
		if token, err := tokens.ReadToken(); err != nil || token.Kind == lexer.EOF {
			return err
		}
	}
}

// problemOf converts an error of gqlparser, and returns its column too.
func problemOf(err error) (Problem, int) {
	e, ok := errors.AsType[*gqlerror.Error](err)
	if !ok || len(e.Locations) == 0 {
		return Problem{Message: err.Error()}, 0
	}
	file, _ := e.Extensions["file"].(string)
	return Problem{File: file, Line: e.Locations[0].Line, Message: e.Message}, e.Locations[0].Column
}
