package config

import (
	"github.com/goccy/go-yaml/ast"

	"github.com/riffle-graphql/riffle/internal/query/caller"
)

// readSession reads the settings under which a source runs each read.
func (f file) readSession(entry *ast.MappingValueNode, label string) map[string]caller.Setting {
	session, before := map[string]caller.Setting{}, len(f.mistakes)
	for name, entry := range f.entries(entry.Value, label) {
		before := len(f.mistakes)
		session[name] = f.readSetting(entry.Value, label+"."+name)
		if err := session[name].Check(name); err != nil && len(f.mistakes) == before {
			f.failAt(entry.Key, "%s.%s %v", label, name, err)
		}
	}
	if len(session) == 0 && len(f.mistakes) == before {
		f.failAt(entry.Key, "%s is empty; give it role, or a setting that your policies read, on the lines below", label)
	}
	return session
}

// readSetting reads a constant, or a mapping that names a claim.
func (f file) readSetting(node ast.Node, label string) (s caller.Setting) {
	if _, ok := f.resolve(node).(*ast.MappingNode); !ok {
		f.read(node, label, one(&s.Default, text))
		return s
	}
	before := len(f.mistakes)
	for key, entry := range f.known(node, label, []string{"claim", "default", "allow"}) {
		switch key {
		case "claim":
			f.read(entry.Value, label+".claim", one(&s.Claim, text))
		case "default":
			f.read(entry.Value, label+".default", one(&s.Default, text))
		case "allow":
			s.Allow = []string{} // an empty list is a mistake, and must not allow everything
			f.read(entry.Value, label+".allow", value{list: true, set: func(item string) error {
				s.Allow = append(s.Allow, item)
				return nil
			}})
		}
	}
	if s.Claim == "" && len(f.mistakes) == before {
		f.failAt(node, "%s names no claim; write {claim: NAME}, or for a constant just its value", label)
	}
	return s
}
