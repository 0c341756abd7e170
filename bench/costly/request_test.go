package costly

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
)

// These are a little under the default limits.
const (
	mostRows, mostFields, mostTokens = 45_000, 9000, 18_000
	mostItems, mostVariableBytes     = 1000, 700_000
)

type dice struct{ *rand.Rand }

// upTo draws the limit itself one time in three, and otherwise each order of magnitude as often as any other.
func (d dice) upTo(limit int) int {
	if limit <= 1 || d.IntN(3) == 0 {
		return max(limit, 1)
	}
	return int(math.Pow(float64(limit), d.Float64()))
}

func (d dice) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

type request struct {
	Query     string         `json:"query"`
	Variables map[string]any `json:"variables"`
	// outline is short enough for a log.
	outline string
	// want, if set, is the only right outcome. Its client waits for that, however long it takes.
	want string
}

func (r request) body() []byte {
	body, err := json.Marshal(r)
	if err != nil {
		panic(err)
	}
	return body
}

// drawing is a request in the making. It is a chain of fields, each under many aliases that spread the same
// fragment. So the aliases of the levels multiply, while their tokens only add up.
type drawing struct {
	dice
	source string
	// What is left of the limits. rows and fields are for one object of the level that is being drawn.
	rows, fields, tokens, bytes int

	fragments, outline []string
	variables          map[string]any
	types              map[string]string // of the variables
}

func drawRequest(random *rand.Rand) request {
	d := &drawing{
		dice: dice{random}, rows: mostRows, fields: mostFields, tokens: mostTokens, bytes: mostVariableBytes,
		variables: map[string]any{}, types: map[string]string{},
	}
	d.source = d.oneOf(sources...)
	selection := d.root()
	var declared []string
	for _, name := range slices.Sorted(maps.Keys(d.types)) {
		declared = append(declared, fmt.Sprintf("$%s: %s", name, d.types[name]))
	}
	header := "query"
	if declared != nil {
		header += "(" + strings.Join(declared, ", ") + ")"
	}
	return request{Query: header + " { " + selection + " } " + strings.Join(d.fragments, " "), Variables: d.variables, outline: strings.Join(d.outline, ", ")}
}

func (d *drawing) root() string {
	switch d.IntN(10) {
	case 0, 1, 2:
		return d.page("users_"+d.source, "", d.user)
	case 3, 4:
		return d.page("posts_"+d.source, d.filter(), d.post)
	case 5:
		return d.page("feed", "tags: "+d.tags(), d.post)
	case 6:
		return d.aliases(fmt.Sprintf("user_%s(name: %s)", d.source, d.text()), "%s", 1, d.user)
	case 7:
		ids := d.ids()
		return d.aliases("nodes(ids: "+ids+")", "%s", len(d.variables["ids"].([]string)), d.user)
	default:
		return d.page("docs_"+d.source, fmt.Sprint("from: ", 1+d.IntN(bands*bandRows)), d.doc)
	}
}

// A level returns a type, and a selection on it.
type level func() (typeName, selection string)

func (d *drawing) user() (string, string) {
	name := "User_" + d.source
	if d.isSpent() {
		return name, d.leaves("name")
	}
	return name, d.page("posts", d.filter(), d.post)
}

func (d *drawing) post() (string, string) {
	name := "Post_" + d.source
	switch choice := d.IntN(3); {
	case choice == 0 || d.isSpent():
		return name, d.leaves(d.oneOf("id", "tag"))
	case choice == 1:
		return name, d.aliases("user", "%s", 1, d.user)
	default:
		d.source = next(d.source)
		return name, d.aliases("doc", "%s", 1, d.doc)
	}
}

func (d *drawing) doc() (string, string) { return "Doc_" + d.source, d.leaves("body") }

func (d *drawing) isSpent() bool {
	return d.rows < 2 || d.fields < 16 || d.tokens < 2000 || len(d.outline) > 6
}

func (d *drawing) page(field, arguments string, below level) string {
	size := d.upTo(min(100, d.rows/2))
	if d.IntN(20) == 0 {
		arguments += " after: " + d.text()
	}
	shape := d.oneOf("nodes { %s }", "edges { cursor node { %s } }", "totalCount nodes { %s }")
	return d.aliases(fmt.Sprintf("%s(first: %d %s)", field, size, arguments), shape, size, below)
}

// aliases repeats a field that gives some rows. Its shape says where their selection goes.
func (d *drawing) aliases(field, shape string, rows int, below level) string {
	// No token is shorter than a character, and names take four or more.
	tokens := 16 + len(field)/2
	const fields = 6 // the field itself, its shape, a spread and a leaf
	count := d.upTo(min(d.rows/rows/2, d.fields/fields, (d.tokens-1000)/tokens))
	d.rows = d.rows/(count*rows) - 1
	d.fields = d.fields/count - fields + 1
	d.tokens -= count * tokens
	d.outline = append(d.outline, fmt.Sprintf("%d × %.90s", count, field))
	typeName, selection := below()
	name := fmt.Sprint("F", len(d.fragments))
	d.fragments = append(d.fragments, fmt.Sprintf("fragment %s on %s { %s }", name, typeName, selection))
	return repeat(count, field+" { "+fmt.Sprintf(shape, "..."+name)+" }")
}

func (d *drawing) leaves(field string) string {
	count := 1
	if d.IntN(2) == 0 {
		count = d.upTo(min(d.fields, d.tokens/4))
	}
	d.outline = append(d.outline, fmt.Sprint(count, " × ", field))
	return repeat(count, field)
}

func repeat(count int, field string) string {
	var all strings.Builder
	for i := range count {
		fmt.Fprintf(&all, "a%d: %s ", i, field)
	}
	return all.String()
}

// filter returns a filter argument, or nothing.
func (d *drawing) filter() string {
	switch d.IntN(8) {
	case 0:
		return ""
	case 1:
		return "filter: {or: [" + strings.Repeat(d.condition(), d.upTo(50)) + "]}"
	case 2:
		return "filter: {not: " + d.condition() + "}"
	case 3:
		return fmt.Sprintf("filter: {tags: %s prefix: %s}", d.tags(), d.text())
	default:
		return "filter: " + d.condition()
	}
}

func (d *drawing) condition() string {
	switch d.IntN(6) {
	case 0:
		return "{" + d.oneOf("tag", "prefix", "holds") + ": " + d.text() + "}"
	case 1:
		return "{by: " + d.ids() + "}"
	case 2:
		return "{byName: " + d.tags() + "}"
	case 3:
		return "{tags: [" + strings.Repeat(d.text()+" ", d.upTo(4)) + "]}"
	default:
		return "{tags: " + d.tags() + "}"
	}
}

// variable returns a variable's name, and draws its value unless it has one. That may take up to some bytes.
func (d *drawing) variable(name, typeName string, draw func(bytes int) any) string {
	if d.types[name] == "" {
		bytes := d.upTo(d.bytes)
		d.bytes -= bytes
		d.types[name], d.variables[name] = typeName, draw(bytes)
		d.outline = append(d.outline, fmt.Sprintf("$%s of %d bytes", name, bytes))
	}
	return "$" + name
}

func (d *drawing) text() string {
	return d.variable("text", "String!", func(bytes int) any { return strings.Repeat(d.oneOf("t", "%", "'"), bytes) })
}

// tags returns a list whose first items match rows. The rest share out its bytes.
func (d *drawing) tags() string {
	return d.variable("tags", "[String!]!", func(bytes int) any {
		tags := make([]string, d.upTo(mostItems))
		for i := range tags {
			tags[i] = tag(i)
			if i >= len(tags)/2 {
				tags[i] += strings.Repeat("y", bytes/len(tags))
			}
		}
		return tags
	})
}

func (d *drawing) ids() string {
	return d.variable("ids", "[ID!]!", func(int) any {
		ids := make([]string, d.upTo(mostItems))
		for i := range ids {
			ids[i] = globalid.Standard{}.Encode(globalid.ID{Type: "User_" + d.source, Key: []connection.Value{connection.IntValue(int64(i + 1))}})
		}
		return ids
	})
}
