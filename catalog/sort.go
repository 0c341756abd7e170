package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

func (b *builder) sorts(u use, target *model.Target, arguments []input) []*model.Sort {
	if !u.has("sort") {
		return []*model.Sort{{Scan: u.flag("scan"), Position: u.Position}}
	}
	def := b.defs[u.text("sort")]
	if def == nil || def.Kind != ast.Enum {
		var known []string
		for _, def := range b.doc.Definitions {
			if def.Kind == ast.Enum {
				known = append(known, def.Name)
			}
		}
		b.add(u.Position, "there is no enum %s; %s", u.text("sort"), nearest.Or(u.text("sort"), known, "define it, with @sort on each value"))
		return nil
	}
	var sorts []*model.Sort
	for _, value := range def.EnumValues {
		by, ok := find(value.Directives, "sort")
		if !ok {
			if !b.dropped[def.Name] {
				b.add(value.Position, "%s.%s is not an order; give it @sort(by: \"…\")", def.Name, value.Name)
			}
		} else if keys := b.sortKeys(by, target, arguments); keys != nil {
			sorts = append(sorts, &model.Sort{Name: value.Name, Keys: keys, Scan: u.flag("scan") || by.flag("scan"), Position: value.Position})
		}
	}
	return sorts
}

var (
	sortKeySyntax = regexp.MustCompile(`(?is)^\s*(.*?)(?:\s+(ASC|DESC))?(?:\s+NULLS\s+(FIRST|LAST))?\s*$`)
	pathSyntax    = regexp.MustCompile(`^\w+(\.\w+)*$`)
)

// parseSortKey takes the direction off the end of a key. What is left is its Field.
func parseSortKey(text string) model.SortKey {
	m := sortKeySyntax.FindStringSubmatch(text)
	key := model.SortKey{Field: m[1]}
	key.Descending = strings.EqualFold(m[2], "DESC")
	key.NullsFirst = strings.EqualFold(m[3], "FIRST") || m[3] == "" && key.Descending
	return key
}

// sortKeys returns the keys of a @sort, or nil if any has a mistake. The order by the row's key has an empty list.
func (b *builder) sortKeys(u use, target *model.Target, arguments []input) []model.SortKey {
	switch spelled := u.has("by") || u.has("sql"); {
	case u.flag("key") && spelled:
		b.add(u.Position, "key: true is the whole order, and every other order ends with the row's key anyway; remove key, or by and sql")
		return nil
	case u.flag("key"):
		return []model.SortKey{}
	case !spelled:
		b.add(u.Position, "@sort needs by; give a field in double quotes, or a list of them, or else give sql")
		return nil
	}
	var keys []model.SortKey
	for _, text := range u.texts("sql") {
		keys = append(keys, b.keyInSQL(parseSortKey(text), target, arguments, u.Position))
	}
	if !u.has("by") {
		return keys
	}
	sound := true
	for text := range strings.SplitSeq(strings.Join(u.texts("by"), ","), ",") {
		key := parseSortKey(text)
		switch {
		case !pathSyntax.MatchString(key.Field):
			b.add(u.Position, "%q is not a sort key; write a field, then ASC or DESC, then NULLS FIRST or NULLS LAST, as in \"shippedAt DESC NULLS LAST\"", text)
			sound = false
		case slices.ContainsFunc(keys, func(k model.SortKey) bool { return k.Field == key.Field }):
			b.add(u.Position, "the order has %s twice; keep one", key.Field)
			sound = false
		default:
			found := b.findSortField(&key, target, u.Position)
			sound = sound && found
			keys = append(keys, key)
		}
	}
	if !sound {
		return nil
	}
	return keys
}

func (b *builder) keyInSQL(key model.SortKey, target *model.Target, arguments []input, at *ast.Position) model.SortKey {
	derived := derivedFromSQL(b.parseStrictSQL(key.Field, arguments, at), connection.Column{})
	key.Derived = map[*model.Type]*model.Derived{}
	for _, m := range target.Members {
		key.Derived[m.Type] = derived
	}
	return key
}

// findSortField finds the field that a key names in each member, or along a path from it.
func (b *builder) findSortField(key *model.SortKey, target *model.Target, at *ast.Position) bool {
	if name, ok := linkFieldName(target, key.Field); ok {
		return b.sortByLink(key, name, target, at)
	}
	if !strings.Contains(key.Field, ".") {
		if !b.checkCommon(target, key.Field, at) {
			return false
		}
		key.Scalar = target.Members[0].Type.Field(key.Field).Scalar
		return true
	}
	key.Derived = map[*model.Type]*model.Derived{}
	var fields []*model.Field
	for _, m := range target.Members {
		derived := b.relatedColumn(m.Type, strings.Split(key.Field, "."), at)
		if derived == nil {
			return false
		}
		key.Derived[m.Type] = derived
		key.Scalar = derived.Field.Scalar
		fields = append(fields, derived.Field)
	}
	return b.checkMergeable(fields, at)
}

// checkCommon reports whether every member has the field as a column, of types that compare.
func (b *builder) checkCommon(target *model.Target, name string, at *ast.Position) bool {
	var fields []*model.Field
	for _, m := range target.Members {
		if f := b.column(m.Type, name, at); f != nil {
			fields = append(fields, f)
		}
	}
	return b.checkMergeable(fields, at) && len(fields) == len(target.Members)
}

func (b *builder) checkMergeable(fields []*model.Field, at *ast.Position) bool {
	ok := true
	for _, f := range fields {
		if first := fields[0]; !first.Column().Kind.ComparesWith(f.Column().Kind) {
			b.add(at, "%s is %s and %s is %s, so they cannot be merged; give them one type", first.Path(), first.Definition.Type, f.Path(), f.Definition.Type)
			ok = false
		}
	}
	return ok
}
