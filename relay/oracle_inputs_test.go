package relay_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/sources/memory"
)

// Rows and arguments are drawn from the same few values, so that there are many ties and many exact matches.
var (
	someTimes  = []any{"1999-12-31T23:59:59Z", "2024-05-01T12:00:00Z", "2024-05-01T12:00:01Z", "2024-05-02T00:00:00Z"}
	someDays   = []any{"1969-12-31", "2024-02-29", "2024-03-01"}
	someInts   = []any{-1.0, 0.0, 2.0, 10.0}
	someFloats = []any{-0.25, 0.0, 0.5, 10.0}
	someTexts  = []any{"", "a", "ab", "Ab", "a%", "a_c", "abc", "é"}
	someTokens = []any{"0b1e5a52-6f0c-4d0e-9c57-0123456789ab", "ffffffff-6f0c-4d0e-9c57-0123456789ab"}
	someTags   = []any{[]any{}, []any{"x"}, []any{"y"}, []any{"y", "x"}, []any{"x", "z"}}
	// No author has the key 9.
	someAuthors = []any{1.0, 2.0, 3.0, 4.0, 9.0}
)

type dice struct{ *rand.Rand }

func (d dice) oneOf(values ...any) any { return values[d.IntN(len(values))] }

func (d dice) orNull(values ...any) any {
	if d.IntN(4) == 0 {
		return nil
	}
	return d.oneOf(values...)
}

func (d dice) rows() (r plainRows) {
	for key := 1.0; key <= 6; key++ {
		r.authors = append(r.authors, record{"key": key, "handle": fmt.Sprint("a", key), "name": d.orNull(someTexts...)})
	}
	for key := 1.0; key <= 40; key++ {
		r.posts = append(r.posts, record{
			"key": key, "createdAt": d.oneOf(someTimes...), "title": d.oneOf(someTexts...), "score": d.orNull(someInts...),
			"status": d.oneOf("DRAFT", "LIVE"), "authorId": d.orNull(someAuthors...), "editorId": d.oneOf(1.0, 2.0, 3.0),
		})
		for _, author := range someAuthors {
			if d.IntN(3) == 0 {
				r.likes = append(r.likes, record{"authorId": author, "postId": key, "club": d.oneOf("chess", "chess", "go")})
			}
		}
	}
	for _, shard := range []string{"eu", "us"} {
		for key := 1.0; key <= 10; key++ {
			r.photos = append(r.photos, record{
				"shard": shard, "key": key, "createdAt": d.oneOf(someTimes...), "width": d.oneOf(640.0, 800.0), "authorId": d.orNull(someAuthors...),
			})
		}
	}
	for i := range 40 {
		r.samples = append(r.samples, record{
			"batch": float64(i % 3), "key": fmt.Sprint("c", i/3), "small": d.orNull(someInts...), "ratio": d.orNull(someFloats...),
			"big": d.orNull(numberText(-1), numberText(2), numberText(10)), "price": d.orNull(numberText(-0.25), numberText(0.5), numberText(10)),
			"text": d.orNull(someTexts...), "flag": d.orNull(true, false), "at": d.orNull(someTimes...), "day": d.orNull(someDays...),
			"token": d.orNull(someTokens...), "extra": d.orNull(record{"city": "Oslo"}, record{"n": 1.0}), "level": d.orNull("LOW", "HIGH"),
			"tags": d.orNull(someTags...), "counts": nil,
		})
	}
	return r
}

// tables returns the rows as the sources main and far store them.
func (r plainRows) tables() (main, far []memory.Table) {
	table := func(name, columns string, key int, fields string, rows []record) memory.Table {
		var stored [][]any
		for _, row := range rows {
			var cells []any
			for field := range strings.FieldsSeq(fields) {
				cells = append(cells, storedAs(row[field]))
			}
			stored = append(stored, cells)
		}
		return testapp.Table(name, columns, key, stored...)
	}
	photos := func(shard string) memory.Table {
		return table("photos", "id:int created_at:time width:int author_id:int?", 1, "key createdAt width authorId", rowsWith(r.photos, "shard", shard))
	}
	return []memory.Table{
		photos("eu"),
		table("authors", "id:int handle:text name:text?", 1, "key handle name", r.authors),
		table("posts", "id:int created_at:time title:text score:int? status:text author_id:int? editor_id:int", 1,
			"key createdAt title score status authorId editorId", r.posts),
		table("likes", "author_id:int post_id:int club:text", 2, "authorId postId club", r.likes),
		table("samples", "batch:int code:text small:int? big:int? ratio:float? price:decimal? text:text? flag:bool? at:time? day:date? "+
			"token:uuid? extra:json? level:int? tags:[]text? counts:[]int?", 2,
			"batch key small big ratio price text flag at day token extra level tags counts", r.samples),
		testapp.Table("notes", "id:int owner:text private:bool body:text vault_id:int", 1),
		testapp.Table("vaults", "id:int code:text", 1),
	}, []memory.Table{photos("us")}
}

func storedAs(value any) any {
	switch value := value.(type) {
	case record:
		return literalOf(value)
	case []any:
		var items []connection.Value
		for _, item := range value {
			items = append(items, connection.TextValue(item.(string)))
		}
		return connection.ListValue(items...)
	}
	if stored, isEnum := map[any]any{"DRAFT": "draft", "LIVE": "on air", "LOW": 1, "HIGH": 2}[value]; isEnum {
		return stored
	}
	return value
}

// literalOf returns JSON, which for scalars and lists is GraphQL too.
func literalOf(value any) string {
	text, _ := json.Marshal(value) // the oracle's values always encode
	return string(text)
}

// spelled puts each value in the place of the format's %s.
func spelled(format string, values ...any) (arguments []string) {
	for _, value := range values {
		arguments = append(arguments, fmt.Sprintf(format, literalOf(value)))
	}
	return arguments
}

func inFilter(fields ...[]string) (arguments []string) {
	for _, field := range slices.Concat(fields...) {
		arguments = append(arguments, "filter: {"+field+"}")
	}
	return arguments
}

// combined returns each of the first arguments with each of the second.
func combined(first, second []string) (arguments []string) {
	for _, a := range first {
		for _, b := range second {
			arguments = append(arguments, strings.TrimSpace(a+" "+b))
		}
	}
	return arguments
}

// listArguments returns, for each connection, arguments that choose a list: its filters and its order.
func (d dice) listArguments() map[string][]string {
	orders := func(fields ...string) []string {
		arguments := []string{""}
		for _, order := range combined(fields, []string{"", "direction: ASC", "direction: DESC"}) {
			arguments = append(arguments, "orderBy: {field: "+order+"}")
		}
		return arguments
	}
	itemOrders, postOrders := orders("CREATED_AT"), orders("CREATED_AT", "SCORE", "TITLE", "SCORE_THEN_NEWEST")
	one, two, gone, post := naiveID("Author", 1), naiveID("Author", 2), naiveID("Author", 9), naiveID("Post", 2)
	statuses := []string{"", "status: LIVE", "status: DRAFT"}
	postFilters := inFilter(statuses, []string{"orphan: true", "orphan: false", "orphan: null"},
		spelled("notBy: %s", one, gone, post), spelled("byAny: %s", []any{}, []any{one, gone}, []any{two, post}))
	postFilters = append(postFilters, spelled("ownId: %s", []any{}, []any{post, naiveID("Post", 7), naiveID("Post", 99), one})...)
	for i := range postFilters {
		postFilters[i] += " " + postOrders[d.IntN(len(postOrders))]
	}
	return map[string][]string{
		"Query.feed": slices.Concat(itemOrders,
			combined([]string{"", "kinds: []", "kinds: [PHOTO]", "kinds: [POST, PHOTO]"}, spelled("by: %s", nil, one, gone, post))),
		"Query.posts":   slices.Concat(postOrders, postFilters),
		"Query.samples": d.sampleFilters(),
		"Query.authors": {""},
		"Query.media":   {""},
		"Author.feed":   itemOrders,
		"Author.posts":  statuses,
		"Author.liked":  slices.Concat(postOrders, statuses),
		"Post.fans":     {""},
	}
}

func (d dice) sampleFilters() []string {
	fields := [][]string{
		spelled("small: %s", someInts...), spelled("not: %s", someInts...), spelled("among: %s", []any{}, someInts[:1], someInts[1:]),
		spelled("over: %s", "-1", "2", "10"), spelled("price: %s", "0.50", "10", "-0.25", "3"), spelled("atMost: %s", someFloats...),
		spelled("since: %s", someTimes...), spelled("until: %s", someDays...), spelled("token: %s", someTokens...),
		spelled("blank: %s", true, false, nil), spelled("prefix: %s", someTexts...), spelled("tagged: %s", someTags...),
		{"level: LOW", "level: HIGH"}, {"flags: {}", "flags: {flag: false}", "flags: {flag: null}", "flags: null"},
		append(spelled("one: {below: %s}", someInts...), `one: {code: "c1"}`),
	}
	var pairs []string
	for i, choices := range fields {
		others := fields[(i+1+d.IntN(len(fields)-1))%len(fields)]
		pairs = append(pairs, choices[d.IntN(len(choices))]+" "+others[d.IntN(len(others))])
	}
	return inFilter(append(fields, pairs)...)
}

// pageArguments returns the arguments of a connection that choose a page, other than cursors.
func pageArguments(field string) []string {
	sizes := []string{"", "first: 0", "first: 1", "first: 4", "first: 30", "last: 0", "last: 1", "last: 4", "last: 30", "first: 4 last: 2", "first: 2 last: 4"}
	if field == "Query.feed" {
		return slices.Concat(sizes, []string{"skip: 1", "first: 3 skip: 10", "last: 3 skip: 4"}, spelled("first: 5 seek: %s", someTimes...))
	}
	return sizes
}

// rowArguments returns the arguments of the fields that find rows, some of which do not exist.
func rowArguments() map[string][]string {
	posts := []any{naiveID("Post", 1), naiveID("Post", 2), naiveID("Post", 40), naiveID("Post", 41)}
	ids := append([]any{
		naiveID("Author", 1), naiveID("Author", 4), naiveID("Author", 9), naiveID("Sample", 1, "c2"), naiveID("Sample", 7, "c2"),
		naiveID("Photo@eu", 1), naiveID("Photo@us", 1), naiveID("Photo@us", 2), naiveID("Photo@us", 11),
	}, posts...)
	return map[string][]string{
		"Query.author": spelled("handle: %s", "a1", "a2", "a4", "a6", "A1", "nobody"),
		"Query.post":   spelled("id: %s", posts...),
		"Query.node":   spelled("id: %s", ids...),
		"Query.nodes":  spelled("ids: %s", ids, []any{}, []any{ids[1], ids[0], ids[1]}),
	}
}
