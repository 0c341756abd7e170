package catalog_test

import (
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
)

func TestDescriptionsTellClientsWhatTheyMayKnow(t *testing.T) {
	c, err := catalog.Load([]catalog.File{{Name: "s", Text: `
type Query { posts(filter: PostFilter): PostConnection! @paginate(sort: "PostSort", direction: DESC, defaultSize: 7) }
type Post @rows(source: "main", table: "posts") {
  title: String  score: Int! @hidden  authorId: Int! @hidden
  author: Author! @relation(from: "authorId")
  reviewer: Author! @relation(from: "authorId") @hidden
}
type Author @rows(source: "main", table: "authors") { name: String! }
enum PostSort {
  TITLE @sort(by: ["title", "author.name DESC"])
  "The author's own words." OWN @sort(by: "title")
  BEST @sort(by: "score")
  RANDOM @sort(sql: "md5(salt)", scan: true)
}
input PostFilter {
  by: String @filter(field: "author.name", op: PREFIX)
  good: Int @filter(field: "score", op: GTE)
  checked: String @filter(field: "reviewer.name")
  either: [PostFilter!] @filter(op: OR)
}`}}, catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	sdl := c.SDL()
	for _, want := range []string{
		"With neither first nor last, it is 7.", "By default, the field is TITLE and the direction is DESC.",
		"With ASC: by title ascending with nulls last, then by author.name descending.", "The author's own words.",
		"Keeps the rows whose author.name starts with this.", "Keeps the rows that pass any of these.",
	} {
		if !strings.Contains(sdl, want) {
			t.Errorf("want %q in:\n%s", want, sdl)
		}
	}
	for _, secret := range []string{"score", "reviewer", "salt"} {
		if strings.Contains(sdl, secret) {
			t.Errorf("%q shows in:\n%s", secret, sdl)
		}
	}
}
