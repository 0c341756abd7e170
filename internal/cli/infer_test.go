package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestInferredEnumsShowEmptyText(t *testing.T) {
	db := testdb.MySQL(t)
	db.Exec(t, `CREATE TABLE items (id integer PRIMARY KEY, declared enum('', 'a') NOT NULL, lax enum('a') NOT NULL, clean enum('a') NOT NULL);
		INSERT IGNORE INTO items VALUES (1, '', 'wrong', 'a')`)
	workIn(t, nil)
	address := serving(t, "serve", "--source=main="+db.URL)
	mentions(t, answer(t, address, "{ items { nodes { declared lax } } }"), `{"data":{"items":{"nodes":[{"declared":"VALUE","lax":"EMPTY"}]}}}`)
	mentions(t, answer(t, address, `{ __type(name: "ItemClean") { enumValues { name } } }`), `"enumValues":[{"name":"A"}]`)
}

func TestTextInVarbinary(t *testing.T) {
	db := testdb.MySQL(t)
	db.Exec(t, "CREATE TABLE pages (id integer PRIMARY KEY, title varbinary(255) NOT NULL UNIQUE); INSERT INTO pages VALUES (1, 'apple')")
	workIn(t, nil)
	t.Setenv("DATABASE_URL", db.URL)
	finishes(t, 0, "init", "--source=main="+db.URL)

	address := serving(t, "serve")
	mentions(t, answer(t, address, `{ pageByTitle(title: "YXBwbGU=") { title } }`), `{"data":{"pageByTitle":{"title":"YXBwbGU="}}}`)
	for _, query := range []string{`{ pageByTitle(title: "apple") { title } }`, `{ pages(filter: {title: ["YQ==", "apple"]}) { totalCount } }`} {
		mentions(t, answer(t, address, query), "BAD_USER_INPUT", "is not base64")
	}

	// The comment's advice works as it is written.
	schema := contentOf(t, "schema.graphqls")
	advice := regexp.MustCompile(`@column\(sql: ".*"\)`).FindString(schema)
	schema = strings.Replace(schema, "\n  title: String!\n", "\n  title: String! "+advice+"\n", 1)
	workIn(t, map[string]string{"schema.graphqls": schema})
	address = serving(t, "serve", "--source=main="+db.URL, "--missing-index=warn")
	mentions(t, answer(t, address, `{ a: pageByTitle(title: "apple") { title } b: pageByTitle(title: "APPLE") { title } }`), `{"data":{"a":{"title":"apple"},"b":null}}`)
}

const musicTables = `
	CREATE TABLE artists (id integer PRIMARY KEY, name varchar(40) NOT NULL);
	CREATE TABLE albums (id integer PRIMARY KEY, artist_id integer NOT NULL, title varchar(40) NOT NULL, FOREIGN KEY (artist_id) REFERENCES artists (id));
	CREATE INDEX albums_artist ON albums (artist_id, id);
	INSERT INTO artists VALUES (1, 'Wren'), (2, 'Heron'), (3, 'Lynx');
	INSERT INTO albums VALUES (1, 1, 'Thaw'), (2, 1, 'Dusk'), (3, 1, 'Moss'), (4, 2, 'Reeds')`

func TestUnindexed(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			db := testdb.New(t, engine)
			db.Exec(t, musicTables)
			workIn(t, nil)
			t.Setenv("RIFFLE_CURSOR_KEYS", strings.Repeat("k", 32))
			plain := serving(t, "serve", "--source=main="+db.URL)
			all := serving(t, "serve", "--source=main="+db.URL, "--unindexed")

			for _, address := range []string{plain, all} {
				mentions(t, answer(t, address, `{ artists(filter: {or: [{not: {albums: {}}}, {albums: {rowId: 4}}]}) { nodes { name } } }`),
					`"nodes":[{"name":"Heron"},{"name":"Lynx"}]`)
			}
			for query, want := range map[string]string{
				`{ artists(orderBy: {field: NAME}) { nodes { name } } }`:                       `[{"name":"Heron"},{"name":"Lynx"},{"name":"Wren"}]`,
				`{ artists(filter: {nameContains: "YN"}) { nodes { name } } }`:                 `[{"name":"Lynx"}]`,
				`{ albums(filter: {artist: {name: "Heron"}}) { nodes { title } } }`:            `[{"title":"Reeds"}]`,
				`{ artist(rowId: 1) { albums(orderBy: {field: TITLE}) { nodes { title } } } }`: `[{"title":"Dusk"},{"title":"Moss"},{"title":"Thaw"}]`,
			} {
				mentions(t, answer(t, all, query), want)
				mentions(t, answer(t, plain, query), "GRAPHQL_VALIDATION_FAILED", "riffle serve --unindexed")
			}
			mentions(t, answer(t, plain, `{ albums(orderBy: {field: TITLE}) { totalCount } }`), "riffle serve --unindexed")

			// A connection that gains a sort enum keeps its cursors.
			first := answer(t, plain, `{ artist(rowId: 1) { albums(first: 2) { pageInfo { endCursor } } } }`)
			cursor := regexp.MustCompile(`"endCursor":("[^"]+")`).FindStringSubmatch(first)[1]
			mentions(t, answer(t, all, `{ artist(rowId: 1) { albums(after: `+cursor+`) { nodes { title } } } }`), `"nodes":[{"title":"Moss"}]`)
		})
	}
}

func TestInitMentionsUnindexed(t *testing.T) {
	db := testdb.SQLite(t)
	db.Exec(t, musicTables)
	workIn(t, nil)
	mentions(t, finishes(t, 0, "init", "--source=main="+db.URL), "--unindexed")
	mentions(t, contentOf(t, "schema.graphqls"), "# No index serves a sort or a filter by title. To offer them anyway: riffle init --unindexed")
	finishes(t, 0, "init", "--force", "--unindexed")
	mentions(t, finishes(t, 0, "check", "--all"), "filtered by title", "0 errors, 0 warnings")
}
