package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// file reads the settings of one YAML file into a loader.
type file struct {
	*loader
	anchors map[string]ast.Node
}

func (l *loader) parseFile(data []byte) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		l.failf("%s: %w; save it as UTF-8", l.File, err)
		return
	}
	// Text that is pasted from a web page has no-break spaces.
	parsed, err := parser.ParseBytes([]byte(strings.NewReplacer("\r\n", "\n", "\u00a0", " ").Replace(string(data))), 0)
	if err != nil {
		l.mistakes = append(l.mistakes, syntaxError(l.File, err))
		return
	}
	f := file{loader: l, anchors: map[string]ast.Node{}}
	read := false
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if read {
			f.failAt(doc.Body, "a second YAML document starts here; remove the --- before it")
			return
		}
		read = true
		f.collectAnchors(doc.Body)
		f.readSettings(doc.Body)
	}
}

// syntaxError leaves out the library's excerpt of the file, which may hold a password.
func syntaxError(path string, err error) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return fmt.Errorf("%s is not valid YAML", path)
	}
	return fmt.Errorf("%s:%d: not valid YAML: %s; indent with spaces, and quote a value that holds punctuation",
		path, syntax.GetToken().Position.Line, syntax.GetMessage())
}

func (f file) readSettings(body ast.Node) {
	settings := f.settings()
	keys := make([]string, len(settings))
	for i, s := range settings {
		keys[i] = s.key()
	}
	for key, entry := range f.known(body, "the file", keys) {
		s := settings[slices.Index(keys, key)]
		switch {
		case s.group&f.needed == 0:
		case s.flag == sourceFlag:
			f.readSources(entry.Value)
		case !f.given[s.flag]:
			f.given[s.flag] = f.read(entry.Value, key, s.value)
		}
	}
}

// read sets v from a node, and reports whether the node held anything.
func (f file) read(node ast.Node, key string, v value) bool {
	node = f.resolve(node)
	if node.Type() == ast.NullType {
		return false
	}
	items := []ast.Node{node}
	if sequence, ok := node.(*ast.SequenceNode); ok && v.list {
		items = sequence.Values
	}
	for _, item := range items {
		text, err := scalar(f.resolve(item))
		if err == nil {
			text, err = expand(text)
		}
		if err == nil && v.path {
			text = f.beside(text)
		}
		if err == nil {
			err = v.set(text)
		}
		if err != nil {
			f.failAt(item, "%s %v", key, err)
		}
	}
	return true
}

func (f file) readSources(node ast.Node) {
	for name, entry := range f.entries(node, "sources") {
		if !sourceName.MatchString(name) {
			f.failAt(entry.Key, "a source's name may hold only letters, digits, _, - and .; write `main: URL`")
			continue
		}
		if f.sourceIndex(name) < 0 {
			f.Sources = append(f.Sources, Source{Name: name})
		}
		source, before := &f.Sources[f.sourceIndex(name)], len(f.mistakes)
		f.readSource(source, entry.Value)
		if source.URL == "" && len(f.mistakes) == before {
			f.failAt(entry.Key, "source %q has no URL", name)
		}
	}
}

// readSource reads a URL, or a mapping with one. A URL from --source stays.
func (f file) readSource(source *Source, node ast.Node) {
	label := "sources." + source.Name
	readURL := func(node ast.Node) {
		if source.URL == "" {
			f.read(node, label, one(&source.URL, text))
			source.URL = f.sqliteBeside(source.URL)
		}
	}
	if _, ok := f.resolve(node).(*ast.MappingNode); !ok {
		readURL(node)
		return
	}
	for key, entry := range f.known(node, label, []string{"url", "headers", "timeout", "session"}) {
		switch key {
		case "url":
			readURL(entry.Value)
		case "timeout":
			f.read(entry.Value, label+".timeout", timeout(&source.Timeout))
		case "session":
			source.Session = f.readSession(entry, label+".session")
		case "headers":
			source.Headers = f.readHeaders(entry.Value, label+".headers")
		}
	}
}

func (f file) readHeaders(node ast.Node, label string) map[string]string {
	headers := map[string]string{}
	for name, entry := range f.entries(node, label) {
		var content string
		f.read(entry.Value, label+"."+name, one(&content, text))
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(content) {
			f.failAt(entry.Key, "%s holds a header that HTTP cannot carry; remove spaces from its name and line breaks from its value", label)
		}
		headers[name] = content
	}
	return headers
}

// sqliteBeside makes the path of a sqlite: URL relative to the file.
func (f file) sqliteBeside(url string) string {
	path, ok := strings.CutPrefix(url, "sqlite:")
	path = strings.TrimPrefix(path, "//")
	dir := filepath.Dir(f.File)
	if !ok || dir == "." || path == "" || path[0] == ':' || filepath.IsAbs(path) {
		return url
	}
	return "sqlite:" + dir + string(filepath.Separator) + path
}
