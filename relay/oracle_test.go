package relay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"
	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/relay"
)

// oracleRestrictions is added to the schema, with one of the two forms for Photo.
const (
	oracleRestrictions = `
		extend type Author @restrict(field: "handle", claim: "handles")
		extend type Post @restrict(field: "editorId", claim: "editors")
		extend type Like @restrict(field: "club", claim: "club")
		extend type Sample @restrict(public: true)`
	photosByField = ` extend type Photo @restrict(field: "width", claim: "width")`
	photosBySQL   = ` extend type Photo @restrict(where: "width = :width")`
)

var oracleCallers = []record{
	{"handles": []any{"a1", "a2", "a3", "a6"}, "editors": []any{1.0, 2.0}, "width": 640.0, "club": "chess"},
	{"handles": []any{"a1", "a4"}, "editors": []any{3.0}, "width": 800.0, "club": "go"},
}

// TestRepliesAreTheOracles compares whole replies with those of a naive executor over the same random rows.
func TestRepliesAreTheOracles(t *testing.T) {
	fewerChecks(t, 4)
	random := dice{testkit.Rand(t, 0)}
	rows, lists := random.rows(), random.listArguments()
	main, far := rows.tables()
	q := oracleQueries(t, lists)
	run := func(t *testing.T, w way, restrictions string, main, far connection.Source) {
		sources := map[string]connection.Source{"main": main, "far": far}
		s := w.start(setup{restrictions: restrictions, config: relay.Config{Sources: sources, AllowMissingIndex: true, MaxCost: 1 << 30}}, t)
		trials := []*trial{newTrial(s, rows, nil)}
		if restrictions != "" {
			trials = []*trial{newTrial(s, rows.visibleTo(oracleCallers[0]), oracleCallers[0]), newTrial(s, rows.visibleTo(oracleCallers[1]), oracleCallers[1])}
		}
		trials[0].everyList(t, lists)
		rapid.Check(t, func(t *rapid.T) {
			rapid.SampledFrom(trials).Draw(t, "caller").randomQuery(t, q, lists)
		})
	}
	for _, w := range ways {
		t.Run(w.name, func(t *testing.T) { run(t, w, "", newSpy(t, main...).Source, newSpy(t, far...).Source) })
		t.Run(w.name+" restricted", func(t *testing.T) {
			run(t, w, oracleRestrictions+photosByField, newSpy(t, main...).Source, newSpy(t, far...).Source)
		})
	}
	for _, engine := range []string{"sqlite", "postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) {
			run(t, ways[0], oracleRestrictions+photosBySQL, database(t, engine, main...), database(t, engine, far...))
		})
	}
}

func oracleQueries(t tester, lists map[string][]string) queries {
	c, err := catalog.Load(testapp.Standalone, catalog.Options{})
	check(t, err)
	q := queries{c.Model().Public, rowArguments()}
	// These fields can fail, and the oracle knows no errors.
	for typeName, field := range map[string]string{"Post": "editor", "Sample": "sure"} {
		def := q.schema.Types[typeName]
		def.Fields = slices.DeleteFunc(def.Fields, func(f *ast.FieldDefinition) bool { return f.Name == field })
	}
	for field, arguments := range lists {
		q.arguments[field] = combined(arguments, pageArguments(field))
	}
	return q
}

// trial puts one caller's queries to a server and to the oracle.
type trial struct {
	server *server
	claims record
	root   record
	// rowOf remembers the row of each cursor that the server gave. The oracle cannot know a cursor's text,
	// but one text must always stand for the same row.
	rowOf map[string]cursorOfRow
}

func newTrial(s *server, visible plainRows, claims record) *trial {
	return &trial{server: s, claims: claims, root: visible.root(), rowOf: map[string]cursorOfRow{}}
}

// ask fails unless the server gives the oracle's reply. A variable that is a string is a cursor.
func (tr *trial) ask(t tester, query string, variables record) reply {
	t.Helper()
	got := tr.server.askAs(relay.WithClaims(context.Background(), tr.claims), t, query, literalOf(extended(record{}, variables)))
	if got.Errors != nil {
		t.Fatalf("%s\n%v\n%v", query, variables, got.Errors)
	}
	known := maps.Clone(variables)
	for name, value := range variables {
		if cursor, ok := value.(string); ok {
			known[name] = tr.rowOf[cursor]
		}
	}
	if difference := tr.difference(executeNaively(t, tr.root, query, known), got.data); difference != "" {
		t.Fatalf("%s\nvariables %v, claims %v\ndata%s\n%.2000s", query, known, tr.claims, difference, got.Data)
	}
	return got
}

// difference says where a reply first departs from the oracle's, or returns "".
func (tr *trial) difference(want, got any) string {
	switch want := want.(type) {
	case record:
		fields, ok := got.(record)
		if !ok || !slices.Equal(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(fields))) {
			break
		}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if d := tr.difference(want[name], fields[name]); d != "" {
				return "." + name + d
			}
		}
		return ""
	case []any:
		items, ok := got.([]any)
		if !ok || len(items) != len(want) {
			break
		}
		for i := range want {
			if d := tr.difference(want[i], items[i]); d != "" {
				return fmt.Sprintf("[%d]%s", i, d)
			}
		}
		return ""
	default:
		if tr.sameLeaf(want, got) {
			return ""
		}
	}
	return fmt.Sprintf(" is %.500s, want %.500s", literalOf(got), literalOf(want))
}

func (tr *trial) sameLeaf(want, got any) bool {
	text, isText := got.(string)
	switch want := want.(type) {
	case cursorOfRow:
		if _, seen := tr.rowOf[text]; !seen {
			tr.rowOf[text] = want
		}
		return isText && tr.rowOf[text] == want
	case numberText:
		number, err := strconv.ParseFloat(text, 64)
		return err == nil && number == float64(want)
	case float64:
		digits, _ := got.(json.Number)
		number, err := digits.Float64()
		return err == nil && number == want
	}
	return want == got
}

// selecting returns a selection of Query that reaches a connection, under the alias parent if it is nested.
// A nested one has a single parent, to which its cursors are bound.
func selecting(field, arguments, selection string) string {
	typeName, name, _ := strings.Cut(field, ".")
	call := fmt.Sprintf("list: %s(%s) %s", name, arguments, selection)
	if typeName == "Query" {
		return call
	}
	return fmt.Sprintf("parent: node(id: %q) { ... on %s { %s } }", naiveID(typeName, 1), typeName, call)
}

// wholeList checks all of a list, and returns its cursors.
func (tr *trial) wholeList(t tester, field, arguments string) (cursors []string) {
	t.Helper()
	const selection = `{ totalCount totalCountCapped pageInfo { startCursor endCursor } edges { cursor node { ... on Node { id } } } }`
	r := tr.ask(t, "{ "+selecting(field, arguments+" first: 60", selection)+" }", nil)
	eachObject(r.data, func(object record) {
		if cursor, ok := object["cursor"].(string); ok {
			cursors = append(cursors, cursor)
		}
	})
	return cursors
}

// everyList tries each filter and order once, which random queries alone might not.
func (tr *trial) everyList(t *testing.T, lists map[string][]string) {
	rows := 0
	for _, field := range slices.Sorted(maps.Keys(lists)) {
		for _, arguments := range lists[field] {
			rows += len(tr.wholeList(t, field, arguments))
		}
	}
	if rows < 500 {
		t.Errorf("the lists had only %d rows in all", rows)
	}
}

// randomQuery asks for anything, and beside it for a page between two cursors of some list.
func (tr *trial) randomQuery(t *rapid.T, q queries, lists map[string][]string) {
	d := &drawing{queries: q, t: t, switches: map[string]bool{}}
	pick := func(choices []string) string { return choices[d.pick(len(choices))] }
	field := pick(slices.Sorted(maps.Keys(lists)))
	list := pick(lists[field])
	cursors := tr.wholeList(t, field, list)
	page := pick(pageArguments(field))

	const flags = "pageInfo { hasPreviousPage hasNextPage } nodes { ... on Node { id } }"
	selection := "{ " + flags + " ... on " + naiveLists[field].node + "Connection " + d.selection(q.schema.Types[naiveLists[field].node+"Connection"], 3) + " }"
	body := selecting(field, list+" "+page+" after: $after before: $before", selection) + " ... on Query " + d.selection(q.schema.Query, 5)
	declarations, variables := "$after: String $before: String", record{}
	for _, name := range slices.Sorted(maps.Keys(d.switches)) {
		declarations += " $" + name + ": Boolean!"
		variables[name] = d.pick(2) == 0
	}
	for _, name := range []string{"after", "before"} {
		if len(cursors) > 0 && d.pick(2) == 0 {
			variables[name] = pick(cursors)
		}
	}
	tr.ask(t, fmt.Sprintf("query (%s) { %s }\n%s", declarations, body, strings.Join(d.fragments, "\n")), variables)
}
