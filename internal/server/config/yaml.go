package config

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/riffle-graphql/riffle/internal/base/nearest"
)

func (f file) failAt(node ast.Node, format string, args ...any) {
	f.failf("%s:%d: %s", f.File, node.GetToken().Position.Line, fmt.Sprintf(format, args...))
}

func (f file) collectAnchors(body ast.Node) {
	for _, node := range ast.Filter(ast.AnchorType, body) {
		if anchor, ok := node.(*ast.AnchorNode); ok {
			f.anchors[anchor.Name.GetToken().Value] = anchor.Value
		}
	}
}

// resolve returns the node that an anchor or alias stands for.
func (f file) resolve(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.AnchorNode:
		return n.Value
	case *ast.AliasNode:
		if target := f.anchors[n.Value.GetToken().Value]; target != nil {
			return target
		}
	}
	return node
}

// entries yields the entries of a mapping by their keys, in order.
func (f file) entries(node ast.Node, label string) iter.Seq2[string, *ast.MappingValueNode] {
	return func(yield func(string, *ast.MappingValueNode) bool) {
		target := f.resolve(node)
		mapping, ok := target.(*ast.MappingNode)
		if !ok {
			if target.Type() != ast.NullType {
				f.failAt(node, "%s must hold lines of the form `name: value`", label)
			}
			return
		}
		for _, entry := range mapping.Values {
			if !yield(entry.Key.GetToken().Value, entry) {
				return
			}
		}
	}
}

// known is like entries, but reports the keys that are not listed instead of yielding them.
func (f file) known(node ast.Node, label string, keys []string) iter.Seq2[string, *ast.MappingValueNode] {
	return func(yield func(string, *ast.MappingValueNode) bool) {
		for key, entry := range f.entries(node, label) {
			if !slices.Contains(keys, key) {
				f.failAt(entry.Key, "%s", unknownKey(key, keys))
			} else if !yield(key, entry) {
				return
			}
		}
	}
}

func unknownKey(key string, keys []string) string {
	spelled := strings.ToLower(strings.ReplaceAll(key, "_", "-"))
	switch {
	case spelled == "cursor-keys":
		return "cursor keys are secrets: set the variable " + cursorKeysVariable + " instead"
	case spelled == "jwt-secret":
		return "the JWT secret does not belong in this file: set the variable " + jwtSecretVariable + " instead"
	case !sourceName.MatchString(key):
		return "this line does not start with a known key; write `name: value`"
	}
	return fmt.Sprintf("unknown key %q; %s", key, nearest.Or(key, keys, "the keys here are "+strings.Join(keys, ", ")))
}

// scalar returns a value as it was written, so that quoted and bare values mean the same.
func scalar(node ast.Node) (string, error) {
	switch n := node.(type) {
	case *ast.LiteralNode:
		return strings.TrimSpace(n.Value.Value), nil
	case *ast.StringNode:
		return n.Value, nil
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return n.GetToken().Value, nil
	case *ast.AliasNode, *ast.TagNode:
		return "", errors.New("starts with * or !, which YAML reserves; put it in quotes")
	}
	return "", errors.New("must be a single value")
}

var (
	reference = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	variable  = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(:-[^}]*)?\}$`)
)

// expand replaces ${NAME} and ${NAME:-default}. It reads $${ as ${, and leaves any other $ alone.
func expand(text string) (string, error) {
	var unset []string
	malformed := false
	expanded := reference.ReplaceAllStringFunc(text, func(ref string) string {
		if ref == "$${" {
			return "${"
		}
		parts := variable.FindStringSubmatch(ref)
		if parts == nil {
			malformed = true
			return ""
		}
		content, set := os.LookupEnv(parts[1])
		if fallback, ok := strings.CutPrefix(parts[2], ":-"); ok && content == "" {
			return fallback
		}
		if !set {
			unset = append(unset, parts[1])
		}
		return content
	})
	switch {
	case malformed:
		return "", errors.New("has a ${ that is not ${NAME} or ${NAME:-default}; write $${ to keep it as text")
	case len(unset) > 0:
		return "", fmt.Errorf("needs %s, which is not set in the environment", strings.Join(unset, " and "))
	}
	return expanded, nil
}
