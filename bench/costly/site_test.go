package costly

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/remote"
)

// Every source has the same users, posts and docs. The docs come in bands, and the bodies of a band have one size.
const (
	users, posts    = 100, 2000
	bands, bandRows = 16, 100
	largestBody     = 1_000_000
)

var sources = []string{"postgres", "mysql", "sqlite", "service"}

// bodies says how each source gives a doc's body. The databases compute it, so that there is little to load.
var bodies = map[string]string{
	"postgres": `@column(sql: "repeat(letter, size::int)")`,
	"mysql":    `@column(sql: "repeat(letter, size)")`,
	"sqlite":   `@column(sql: "printf('%.*c', size, letter)")`,
}

const sharedSchema = `
	type Query { feed(tags: [String!] @filter(field: "tag", op: IN)): ItemConnection @paginate }
	interface Item { id: ID!  tag: String! }
	input PostFilter {
		tags: [String!] @filter(field: "tag", op: IN)
		tag: String @filter
		prefix: String @filter(field: "tag", op: PREFIX)
		holds: String @filter(field: "tag", op: SUBSTRING)
		by: [ID!] @filter(field: "user", op: IN)
		byName: [String!] @filter(field: "user.name", op: IN)
		or: [PostFilter!] @filter(op: OR)
		not: PostFilter @filter(op: NOT)
	}`

// In sourceSchema, SOURCE stands for a source's name, and NEXT for that of the one after it.
const sourceSchema = `
	extend type Query {
		users_SOURCE: User_SOURCEConnection @paginate
		user_SOURCE(name: String!): User_SOURCE @find
		posts_SOURCE(filter: PostFilter): Post_SOURCEConnection @paginate
		docs_SOURCE(from: Int @filter(field: "id", op: GTE)): Doc_SOURCEConnection @paginate
	}
	type User_SOURCE implements Node @rows(source: "SOURCE", table: "users") {
		id: ID!
		rowId: BigInt! @column(name: "id") @hidden
		name: String!
		posts(filter: PostFilter): Post_SOURCEConnection @paginate @relation(to: "userId")
	}
	type Post_SOURCE implements Node & Item @rows(source: "SOURCE", table: "posts") {
		id: ID!
		rowId: BigInt! @column(name: "id") @hidden
		tag: String!
		userId: BigInt! @hidden
		user: User_SOURCE @relation(from: "userId")
		docId: BigInt! @hidden
		doc: Doc_NEXT @relation(from: "docId")
	}
	type Doc_SOURCE @rows(source: "SOURCE", table: "docs") { id: Int!  body: String! BODY }`

func next(source string) string {
	return sources[(slices.Index(sources, source)+1)%len(sources)]
}

// site is the riffle command, built as users build it, and the sources that it reads.
type site struct {
	systemtest.Options
	// sizes holds that of a body in each band.
	sizes [bands]int
}

// newSite draws the sizes of the bodies. The first bands are tiny and the next are the largest, which is the
// worst order for an export.
func newSite(t testing.TB, random *rand.Rand) *site {
	s := &site{Options: systemtest.Options{Program: filepath.Join(t.TempDir(), "riffle"), Schema: sharedSchema, Sources: map[string]string{}}}
	if out, err := exec.Command("go", "build", "-o", s.Program, "github.com/riffle-graphql/riffle").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	s.sizes = [bands]int{1, 1, 1, 1, largestBody, largestBody, largestBody, largestBody}
	for band := bands / 2; band < bands; band++ {
		s.sizes[band] = dice{random}.upTo(largestBody / 10)
	}
	for _, name := range sources {
		s.Schema += strings.NewReplacer("SOURCE", name, "NEXT", next(name), "BODY", bodies[name]).Replace(sourceSchema)
		if name == "service" {
			s.Sources[name] = startService(t, s.tables(true))
			continue
		}
		db := testdb.New(t, name)
		testrows.Load(t, db, s.tables(false)...)
		db.Exec(t, `CREATE UNIQUE INDEX by_name ON users (name); CREATE INDEX by_user ON posts (user_id, id);
			CREATE INDEX by_user_and_tag ON posts (user_id, tag, id); CREATE INDEX by_tag ON posts (tag, id)`)
		s.Sources[name] = db.URL
	}
	return s
}

// firstLarge is the ID of the first doc of the largest size.
const firstLarge = 4*bandRows + 1

func (s *site) tables(withBodies bool) []memory.Table {
	number := func(n int) connection.Value { return connection.IntValue(int64(n)) }
	text := connection.TextValue
	people, items, docs := table("users", "id", "name:text"), table("posts", "id", "user_id", "doc_id", "tag:text"), table("docs", "id", "size", "letter:text", "body:text")
	for id := 1; id <= users; id++ {
		people.Rows = append(people.Rows, []connection.Value{number(id), text(tag(id - 1))})
	}
	for i := range posts {
		items.Rows = append(items.Rows, []connection.Value{number(i + 1), number(i%users + 1), number(i*37%(bands*bandRows) + 1), text(tag(i / users))})
	}
	for band, size := range s.sizes {
		// JSON spells the last band's letter in six bytes.
		letter, body := "x", ""
		if band == bands-1 {
			letter = "\x01"
		}
		if withBodies {
			body = strings.Repeat(letter, size)
		}
		for range bandRows {
			docs.Rows = append(docs.Rows, []connection.Value{number(len(docs.Rows) + 1), number(size), text(letter), text(body)})
		}
	}
	return []memory.Table{people, items, docs}
}

func tag(n int) string { return fmt.Sprint("t", n) }

// table has a column of integers for each name that does not end in ":text".
func table(name string, columns ...string) memory.Table {
	t := memory.Table{Name: name, PrimaryKey: []string{"id"}}
	for _, column := range columns {
		info := connection.ColumnInfo{Name: column, Kind: connection.Int}
		if name, isText := strings.CutSuffix(column, ":text"); isText {
			info = connection.ColumnInfo{Name: name, Kind: connection.Text}
		}
		t.Columns = append(t.Columns, info)
	}
	return t
}

// startService answers two reads at a time. It builds each reply whole, so more would fill the test's own memory.
func startService(t testing.TB, tables []memory.Table) (url string) {
	source, err := memory.New(tables...)
	systemtest.Must(t, err)
	var exposed []remote.Table
	for _, table := range tables {
		shown := remote.Table{Name: table.Name}
		for _, c := range table.Columns {
			shown.Columns = append(shown.Columns, c.Name)
		}
		exposed = append(exposed, shown)
	}
	handler, places := remote.Handler(source, exposed...), make(chan struct{}, 2)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			// The server notices that a client has left only once the body has been read.
			body, err := io.ReadAll(r.Body)
			if err != nil {
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			select {
			case places <- struct{}{}:
				defer func() { <-places }()
			case <-r.Context().Done():
				return
			}
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(service.Close)
	return service.URL
}
