package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// runExamples returns the reply to each example of the folder's schema, by its name.
func runExamples(t *testing.T) (names []string, replies map[string]string) {
	t.Helper()
	loaded, err := catalog.Load([]catalog.File{{Name: "s", Text: contentOf(t, "schema.graphqls")}}, catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	address := serving(t, "serve")
	replies = map[string]string{}
	for _, example := range examplesFor(loaded.Model()) {
		_, name, _ := strings.Cut(example.Query, "\nquery ")
		name, _, _ = strings.Cut(name, "(")
		names, replies[name] = append(names, name), answer(t, address, example.Query)
		if strings.Contains(replies[name], `"errors"`) {
			t.Errorf("%s gives %s", example.Query, replies[name])
		}
	}
	return names, replies
}

func TestAnInferredSchemaHasAnExampleOfEachKind(t *testing.T) {
	db := testdb.SQLite(t)
	db.Exec(t, `CREATE TABLE authors (id integer PRIMARY KEY, name text NOT NULL);
		CREATE TABLE books (id integer PRIMARY KEY, title text NOT NULL, author_id integer NOT NULL REFERENCES authors);
		CREATE INDEX by_author ON books (author_id);
		INSERT INTO authors VALUES (1, 'first'), (2, 'second'); INSERT INTO books VALUES (1, 'a', 2), (2, 'b', 1)`)
	workIn(t, nil)
	finishes(t, 0, "init", "--source", "main="+db.URL)
	names, replies := runExamples(t)
	if want := []string{"Authors", "AuthorsBackward", "AuthorsRelated", "BooksFiltered", "BooksSorted"}; !slices.Equal(names, want) {
		t.Fatalf("got %v, want %v", names, want)
	}
	mentions(t, replies["AuthorsBackward"], `"hasPreviousPage":false,"startCursor":"`)
	mentions(t, replies["AuthorsRelated"], `"name":"first","books":{"nodes":[{"rowId":"2","title":"b"}]}`)
	mentions(t, replies["BooksFiltered"], `"nodes":[{"rowId":"2","title":"b","authorId":"1"}]`)
	mentions(t, replies["BooksSorted"], `"authorId":"2"},{`)
}

func TestExamplesPassOverAListThatNeedsAnArgument(t *testing.T) {
	db := testdb.SQLite(t)
	db.Exec(t, itemsTable+"; CREATE INDEX by_price ON items (price)")
	workIn(t, map[string]string{"schema.graphqls": `type Query { dear(min: Int! @filter(field: "price", op: GTE)): ItemConnection! @paginate }
		extend ` + itemsQuery + itemsType})
	t.Setenv("RIFFLE_SOURCE", "main="+db.URL)
	names, replies := runExamples(t)
	if want := []string{"Items", "ItemsBackward", "ItemsSorted"}; !slices.Equal(names, want) {
		t.Fatalf("got %v, want %v", names, want)
	}
	mentions(t, replies["Items"], `[{"price":10},{"price":30}]`)
	mentions(t, replies["ItemsSorted"], `[{"price":30},{"price":10}]`)
}
