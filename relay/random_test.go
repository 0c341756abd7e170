package relay_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"pgregory.net/rapid"
)

// queries draws valid queries of a schema.
type queries struct {
	schema *ast.Schema
	// arguments lists, by Type.field, the arguments to choose from. A root field that has none is left out.
	arguments map[string][]string
}

type drawing struct {
	queries
	t         *rapid.T
	fragments []string
	on        []*ast.Definition // the type of each fragment
	switches  map[string]bool
}

// draw returns a query, and the switches that it declares.
func (q queries) draw(t *rapid.T) (query string, switches []string) {
	d := &drawing{queries: q, t: t, switches: map[string]bool{}}
	query = d.selection(q.schema.Query, 6) + "\n" + strings.Join(d.fragments, "\n")
	switches = slices.Sorted(maps.Keys(d.switches))
	if len(switches) > 0 {
		query = "query ($" + strings.Join(switches, ": Boolean!, $") + ": Boolean!) " + query
	}
	return query, switches
}

func drawSwitches(t *rapid.T, switches []string) string {
	var settings []string
	for _, name := range switches {
		settings = append(settings, fmt.Sprintf("%q: %t", name, rapid.Bool().Draw(t, name)))
	}
	return "{" + strings.Join(settings, ", ") + "}"
}

// pick is uniform, where rapid's own choices favour the first few.
func (d *drawing) pick(n int) int {
	return int(rapid.Uint32().Draw(d.t, "pick")*2654435761>>8) % n
}

func (d *drawing) selection(def *ast.Definition, depth int) string {
	var parts []string
	for range 1 + d.pick(3) {
		if def.Kind == ast.Union || depth > 0 && d.pick(4) == 1 {
			parts = append(parts, d.fragment(def, depth))
		} else {
			parts = append(parts, d.field(def, depth))
		}
	}
	return "{ " + strings.Join(parts, " ") + " }"
}

func (d *drawing) directive() string {
	if d.pick(8) != 1 {
		return ""
	}
	condition := []string{"true", "false", "$a", "$b"}[d.pick(4)]
	if name, variable := strings.CutPrefix(condition, "$"); variable {
		d.switches[name] = true
	}
	return fmt.Sprintf(" @%s(if: %s)", []string{"skip", "include"}[d.pick(2)], condition)
}

func (d *drawing) fragment(def *ast.Definition, depth int) string {
	var overlapping []*ast.Definition
	for _, object := range d.schema.GetPossibleTypes(def) {
		overlapping = append(append(overlapping, object), d.schema.GetImplements(object)...)
	}
	slices.SortFunc(overlapping, func(a, b *ast.Definition) int { return strings.Compare(a.Name, b.Name) })
	on := overlapping[d.pick(len(overlapping))]
	if on.Kind == ast.Union && depth <= 0 {
		return "__typename"
	}
	// A fragment is listed only once it is whole, so none spreads itself.
	if i := slices.Index(d.on, on); i >= 0 && d.pick(2) == 0 {
		return fmt.Sprintf("...F%d%s", i, d.directive())
	}
	body := d.selection(on, depth-1)
	if d.pick(2) == 0 {
		return "... on " + on.Name + d.directive() + " " + body
	}
	d.fragments, d.on = append(d.fragments, fmt.Sprintf("fragment F%d on %s %s", len(d.on), on.Name, body)), append(d.on, on)
	return fmt.Sprintf("...F%d%s", len(d.on)-1, d.directive())
}

func (d *drawing) field(def *ast.Definition, depth int) string {
	var fields []*ast.FieldDefinition
	for _, f := range def.Fields {
		switch leaf := d.schema.Types[f.Type.Name()].IsLeafType(); {
		case def == d.schema.Query && d.arguments[def.Name+"."+f.Name] == nil:
		case f.Name == "possibleTypes": // the application has more of them
		case leaf:
			fields = append(fields, f)
		case depth > 0:
			fields = append(fields, f, f, f)
		}
	}
	i := d.pick(len(fields) + 1)
	if i == len(fields) {
		return "__typename"
	}
	// The alias follows from the arguments, so that fields of the same name can merge.
	f := fields[i]
	text := []string{"", "other_" + f.Name + ": "}[d.pick(4)/3] + f.Name
	if def.Name == "Owned" && f.Name == "author" {
		text = "owner: author" // gqlgen drops half of an object that two interfaces both select
	}
	if choices := d.arguments[def.Name+"."+f.Name]; choices != nil {
		if n := d.pick(len(choices)); choices[n] != "" {
			text = fmt.Sprintf("%s%d: %[1]s(%[3]s)", f.Name, n, choices[n])
		}
	}
	if f.Name == "__type" {
		depth = min(depth, 3) // gqlparser refuses deep introspection
	}
	if text += d.directive(); !d.schema.Types[f.Type.Name()].IsLeafType() {
		text += " " + d.selection(d.schema.Types[f.Type.Name()], depth-1)
	}
	return text
}
