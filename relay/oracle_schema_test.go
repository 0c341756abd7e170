package relay_test

// This file says by hand what internal/testing/testapp/schema/rows.graphqls and oracleRestrictions mean.

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

var (
	byCreation = []naiveKey{{field: "createdAt"}}
	itemSorts  = map[any][]naiveKey{nil: byCreation, "CREATED_AT": byCreation}
	postSorts  = map[any][]naiveKey{
		nil: byCreation, "CREATED_AT": byCreation, "SCORE": {{field: "score", nullsFirst: true}}, "TITLE": {{field: "title"}},
		"SCORE_THEN_NEWEST": {{field: "score"}, {field: "createdAt", descending: true}},
	}
	byStatus = map[string]naiveFilter{"status": {"status", "EQ"}}
)

var naiveLists = map[string]naiveList{
	"Query.feed": {node: "Item", sorts: itemSorts, descending: true, defaultSize: 20, countCap: 50, filters: map[string]naiveFilter{
		"kinds": {"kind", "IN"}, "by": {"authorGlobalID", "EQ"},
	}},
	"Query.posts": {node: "Post", sorts: postSorts, defaultSize: 20, filters: map[string]naiveFilter{
		"ownId": {"id", "IN"}, "filter.status": {"status", "EQ"}, "filter.orphan": {"authorGlobalID", "IS_NULL"},
		"filter.notBy": {"authorGlobalID", "NE"}, "filter.byAny": {"authorGlobalID", "IN"},
	}},
	"Query.samples": {node: "Sample", defaultSize: 20, filters: map[string]naiveFilter{
		"filter.small": {"small", "EQ"}, "filter.not": {"small", "NE"}, "filter.among": {"small", "IN"}, "filter.over": {"big", "GT"},
		"filter.price": {"price", "EQ"}, "filter.atMost": {"ratio", "LTE"}, "filter.since": {"at", "GTE"}, "filter.until": {"day", "LT"},
		"filter.token": {"token", "EQ"}, "filter.level": {"level", "EQ"}, "filter.blank": {"text", "IS_NULL"},
		"filter.prefix": {"text", "PREFIX"}, "filter.tagged": {"tags", "CONTAINS"}, "filter.flags.flag": {"flag", "EQ"},
		"filter.one.below": {"small", "LT"}, "filter.one.code": {"code", "EQ"},
	}},
	"Query.authors": {node: "Author", defaultSize: 5},
	"Query.media":   {node: "Media", defaultSize: 20},
	"Author.feed":   {node: "Item", sorts: itemSorts, descending: true, defaultSize: 3},
	"Author.posts":  {node: "Post", defaultSize: 2, filters: byStatus},
	"Author.liked":  {node: "Post", sorts: postSorts, defaultSize: 3, filters: byStatus},
	"Post.fans":     {node: "Author", defaultSize: 2},
}

// plainRows holds the rows of each type. A row's "key" is its key, after its "shard" or "batch" if it has one.
type plainRows struct{ authors, posts, photos, likes, samples []record }

// naiveID returns the global ID of a type, which may have a shard as in Photo@eu, and a key.
func naiveID(typeName string, key ...any) string {
	for _, part := range key {
		typeName += fmt.Sprint(":", part)
	}
	return base64.RawURLEncoding.EncodeToString([]byte(typeName))
}

func rowsWhere(rows []record, keep func(record) bool) []record {
	return slices.DeleteFunc(slices.Clone(rows), func(row record) bool { return !keep(row) })
}

func rowsWith(rows []record, field string, value any) []record {
	return rowsWhere(rows, func(row record) bool { return row[field] == value })
}

func rowWith(rows []record, field string, value any) any {
	if found := rowsWith(rows, field, value); len(found) > 0 {
		return found[0]
	}
	return nil
}

// visibleTo leaves out the rows that oracleRestrictions hides from a caller.
func (r plainRows) visibleTo(claims record) plainRows {
	r.authors = rowsWhere(r.authors, func(row record) bool { return slices.Contains(claims["handles"].([]any), row["handle"]) })
	r.posts = rowsWhere(r.posts, func(row record) bool { return slices.Contains(claims["editors"].([]any), row["editorId"]) })
	r.photos = rowsWith(r.photos, "width", claims["width"])
	r.likes = rowsWith(r.likes, "club", claims["club"])
	return r
}

// naiveGraph holds rows that have all of their fields. Their resolvers read it when they are called.
type naiveGraph plainRows

// root returns the object of the type Query.
func (r plainRows) root() record {
	g := &naiveGraph{likes: r.likes}
	for _, row := range r.authors {
		g.authors = append(g.authors, g.author(row))
	}
	for _, row := range r.posts {
		g.posts = append(g.posts, g.post(row))
	}
	for _, row := range r.photos {
		g.photos = append(g.photos, g.item(row, "Photo", naiveID(fmt.Sprint("Photo@", row["shard"]), row["key"])))
	}
	for _, row := range r.samples {
		g.samples = append(g.samples, extended(row, record{
			"__typename": "Sample", "id": naiveID("Sample", row["batch"], row["key"]), "code": row["key"], "city": argumentAt(row, "extra.city"),
		}))
	}
	return g.query()
}

func (g *naiveGraph) items() []record { return slices.Concat(g.posts, g.photos) }

func (g *naiveGraph) query() record {
	nodes := slices.Concat(g.authors, g.items(), g.samples)
	samples := naiveLists["Query.samples"].of(func() []record { return g.samples })
	return record{
		"__typename": "Query",
		"feed":       naiveLists["Query.feed"].of(g.items),
		"media":      naiveLists["Query.media"].of(g.items),
		"posts":      naiveLists["Query.posts"].of(func() []record { return g.posts }),
		"authors":    naiveLists["Query.authors"].of(func() []record { return g.authors }),
		"samples": func(args record) any {
			if flags, given := argumentAt(args, "filter.flags").(record); given && len(flags) == 0 {
				flags["flag"] = true // its default
			}
			return samples(args)
		},
		"author": func(args record) any { return rowWith(g.authors, "handle", args["handle"]) },
		"post":   func(args record) any { return rowWith(g.posts, "id", args["id"]) },
		"node":   func(args record) any { return rowWith(nodes, "id", args["id"]) },
		"nodes": func(args record) any {
			found := []any{}
			for _, id := range args["ids"].([]any) {
				found = append(found, rowWith(nodes, "id", id))
			}
			return found
		},
	}
}

func (g *naiveGraph) likesPost(author, post record) bool {
	return rowWith(rowsWith(g.likes, "authorId", author["key"]), "postId", post["key"]) != nil
}

func (g *naiveGraph) author(row record) record {
	return extended(row, record{
		"__typename": "Author", "id": naiveID("Author", row["key"]),
		"feed":  naiveLists["Author.feed"].of(func() []record { return rowsWith(g.items(), "authorId", row["key"]) }),
		"posts": naiveLists["Author.posts"].of(func() []record { return rowsWith(g.posts, "authorId", row["key"]) }),
		"liked": naiveLists["Author.liked"].of(func() []record {
			return rowsWhere(g.posts, func(post record) bool { return g.likesPost(row, post) })
		}),
	})
}

func (g *naiveGraph) item(row record, typeName, id string) record {
	item := extended(row, record{
		"__typename": typeName, "kind": strings.ToUpper(typeName), "id": id,
		"author": func(record) any { return rowWith(g.authors, "key", row["authorId"]) },
	})
	if row["authorId"] != nil {
		item["authorGlobalID"] = naiveID("Author", row["authorId"])
	}
	return item
}

func (g *naiveGraph) post(row record) record {
	return extended(g.item(row, "Post", naiveID("Post", row["key"])), record{
		"headline": row["title"],
		"fans": naiveLists["Post.fans"].of(func() []record {
			return rowsWhere(g.authors, func(author record) bool { return g.likesPost(author, row) })
		}),
	})
}
