package relay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/export"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/internal/testing/testapp/graph"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/postgres"
)

type claims = map[string]any

// A guest sees the open posts, and no drafts. A member also sees their own posts, and only active people.
// Only members may read people's names.
const blogTables = `
CREATE TABLE people (id integer PRIMARY KEY, name text NOT NULL, active boolean NOT NULL);
CREATE TABLE follows (follower_id integer, followee_id integer, PRIMARY KEY (follower_id, followee_id));
CREATE TABLE posts (id integer PRIMARY KEY, author_id integer NOT NULL, open boolean NOT NULL);
CREATE TABLE drafts (id integer PRIMARY KEY, author_id integer NOT NULL);
CREATE INDEX ON posts (author_id, id); CREATE INDEX ON posts ((id % 5), id);
INSERT INTO people SELECT i, 'p' || i, i <> 3 FROM generate_series(1, 4) i;
INSERT INTO follows VALUES (1, 2), (1, 3), (2, 1), (2, 4);
INSERT INTO posts SELECT i, i % 4 + 1, i % 3 = 0 FROM generate_series(1, 24) i;
INSERT INTO drafts VALUES (1, 1), (2, 2);`

const blogPolicies = `
REVOKE ALL ON SCHEMA public FROM PUBLIC; GRANT USAGE ON SCHEMA public TO GUEST, MEMBER;
GRANT SELECT ON posts, follows TO GUEST, MEMBER; GRANT SELECT ON drafts TO MEMBER;
GRANT SELECT (id, active) ON people TO GUEST; GRANT SELECT (id, name) ON people TO MEMBER;
ALTER TABLE people ENABLE ROW LEVEL SECURITY; ALTER TABLE posts ENABLE ROW LEVEL SECURITY; ALTER TABLE drafts ENABLE ROW LEVEL SECURITY;
CREATE POLICY active ON people USING (active);
CREATE POLICY open ON posts USING (open);
CREATE POLICY own ON posts TO MEMBER USING (author_id = (current_setting('request.jwt.claims')::jsonb ->> 'sub')::integer);
CREATE POLICY own ON drafts TO MEMBER USING (author_id = current_setting('app.user_id')::integer);`

// Reviews are in another source, which has no session.
const blogSchema = `
type Query {
  posts(author: Int @filter(field: "authorId")): PostConnection @paginate(sort: "PostSort", countCap: 3, estimate: true, facets: ["authorId"])
  drafts: DraftConnection @paginate
  people: PersonConnection @paginate
  reviews(author: Int @filter(field: "post.authorId")): ReviewConnection @paginate
  feed: EntryConnection @paginate(partial: true)
}
enum PostSort { N @sort(by: "n")  RANK @sort(by: "rank") }
union Entry = Draft | Review
type Person @rows(source: "main", table: "people") {
  n: Int! @column(name: "id")  name: String!  active: Boolean!
  posts: PostConnection! @paginate @relation(to: "authorId")
  following: PersonConnection! @paginate @relation(through: "Follow", from: "followerId", to: "followeeId")
  home: PostConnection! @paginate @relation(via: ["following.posts"])
}
type Follow @rows(source: "main", table: "follows", keyColumns: ["follower_id", "followee_id"]) { followerId: Int!  followeeId: Int! }
type Post implements Node @rows(source: "main", table: "posts") {
  id: ID!  n: Int! @column(name: "id")  rank: Int @column(sql: "id % 5")  authorId: Int!  author: Person @relation(from: "authorId")
}
type Draft @rows(source: "main", table: "drafts") { n: Int! @column(name: "id")  twice: Int @column(sql: "id * 2") }
type Review @rows(source: "far", table: "reviews") { n: Int! @column(name: "id")  postId: Int!  post: Post @relation(from: "postId") }`

// blog is a database under row security.
type blog struct {
	// DB has the URL of a user who has no privileges, not even on the schema.
	*testdb.DB
	guest, member string
}

func newBlog(t *testing.T) blog {
	db := testdb.Postgres(t)
	b := blog{guest: db.Role(t, "guest", ""), member: db.Role(t, "member", "")}
	b.DB = db.Login(t, b.guest, b.member)
	db.Exec(t, blogTables+strings.NewReplacer("GUEST", b.guest, "MEMBER", b.member).Replace(blogPolicies))
	return b
}

func (b blog) session() postgres.Session {
	return postgres.Session{
		"role":               {Claim: "role", Default: b.guest},
		"app.user_id":        {Claim: "sub"},
		"request.jwt.claims": {Claim: "*"},
	}
}

func (b blog) as(sub any) context.Context {
	return relay.WithClaims(context.Background(), claims{"role": b.member, "sub": sub})
}

func withSession(t *testing.T, db *testdb.DB, session postgres.Session) *postgres.Source {
	t.Helper()
	source, err := testsource.Open(t, db).(*postgres.Source).WithSession(session)
	check(t, err)
	return source
}

func blogSources(t *testing.T, main connection.Source) map[string]connection.Source {
	var reviews [][]any
	for i := 1; i <= 24; i++ {
		reviews = append(reviews, []any{i, i})
	}
	return map[string]connection.Source{"main": main, "far": newSpy(t, testapp.Table("reviews", "id:int post_id:int", 1, reviews...)).Source}
}

func serveSDL(t *testing.T, schema string, sources map[string]connection.Source) *server {
	t.Helper()
	return &server{Executor: serve(t, []catalog.File{{Name: "schema.graphqls", Text: schema}}, catalog.Options{}, relay.Config{Sources: sources})}
}

func serveBlog(t *testing.T, main connection.Source) *server {
	t.Helper()
	return serveSDL(t, blogSchema, blogSources(t, main))
}

// onEachRoute runs a test on PostgreSQL itself, and through PgBouncer.
func onEachRoute(t *testing.T, test func(*testing.T, blog, *testdb.DB)) {
	t.Parallel()
	t.Run("direct", func(t *testing.T) {
		b := newBlog(t)
		test(t, b, b.DB)
	})
	t.Run("pgbouncer", func(t *testing.T) {
		b := newBlog(t)
		test(t, b, b.PgBouncer(t))
	})
}

// The reference for each caller is a database with no policies, from which the rows that they may not see are deleted.
func TestASessionShowsEachCallerOnlyTheirRows(t *testing.T) {
	query := fmt.Sprintf(`{
		posts(first: 30, orderBy: {field: RANK}) { totalCount facets { authorId { value count } } nodes { n author { n } } }
		people { nodes { n posts(first: 2) { totalCount nodes { n } } following { nodes { n } } home { nodes { n } } } }
		reviews(author: 1) { nodes { n } }
		all: reviews(first: 30) { nodes { post { n } } }
		nodes(ids: [%q, %q, %q]) { id }
	}`, id("Post", 1), id("Post", 3), id("Post", 4))
	want := map[int]any{}
	for _, sub := range []int{0, 1, 2} {
		db := testdb.Postgres(t)
		db.Exec(t, blogTables+fmt.Sprintf(`DELETE FROM posts WHERE NOT open AND author_id <> %d; DELETE FROM people WHERE NOT active;
			DELETE FROM follows WHERE followee_id NOT IN (SELECT id FROM people)`, sub))
		r := serveBlog(t, testsource.Open(t, db)).ask(t, query)
		equal(t, r.failures(), nil)
		want[sub] = r.data
	}
	onEachRoute(t, func(t *testing.T, b blog, route *testdb.DB) {
		narrow := *route
		narrow.URL += "&pool_max_conns=2"
		s := serveBlog(t, withSession(t, &narrow, b.session()))
		var callers sync.WaitGroup
		for sub, ctx := range []context.Context{t.Context(), b.as(1), b.as("2")} {
			callers.Go(func() {
				for range 12 { // enough for PostgreSQL to settle on plans that it keeps
					r := s.askAs(ctx, t, query)
					if diff := cmp.Diff(want[sub], r.data); diff != "" || r.Errors != nil {
						t.Errorf("caller %d: %v (-want +got):\n%s", sub, r.Errors, diff)
						return
					}
				}
			})
		}
		callers.Wait()
	})
}

func TestASessionKeepsToEachRolesPrivileges(t *testing.T) {
	t.Parallel()
	b := newBlog(t)
	log := b.LogStatements(t)
	s := serveBlog(t, withSession(t, b.DB, b.session()))
	const drafts = `{ drafts { nodes { n twice } } }`

	// The guest comes first, and must not leave the tables described as a guest sees them.
	s.ask(t, drafts).refused(t, connection.Unauthenticated)
	s.ask(t, `{ people { nodes { name } } }`).refused(t, connection.Unauthenticated)
	s.ask(t, `{ feed(allowPartial: true) { nodes { __typename } } }`).refused(t, connection.Unauthenticated)
	equal(t, s.ask(t, `{ people { nodes { active } } }`).at(t, "people.nodes.active"), "true true true")
	equal(t, s.askAs(b.as(2), t, `{ people { nodes { name } } }`).at(t, "people.nodes.name"), "p1 p2 p4")
	equal(t, s.askAs(b.as(2), t, drafts).at(t, "drafts.nodes.twice"), "4")

	log.Take(t)
	s.ask(t, drafts).refused(t, connection.Unauthenticated)
	if statements := log.Take(t); len(statements) > 2 {
		t.Errorf("a refusal took %d statements: %q", len(statements), statements)
	}

	// A change is noticed under the caller's role, and in the same read.
	b.Exec(t, "ALTER TABLE drafts ALTER id TYPE numeric; INSERT INTO drafts VALUES (7, 2); ANALYZE")
	s.ask(t, drafts).refused(t, connection.Unauthenticated)
	equal(t, s.askAs(b.as(2), t, drafts).at(t, "drafts.nodes.twice"), "4 14")
	b.Exec(t, "ALTER POLICY own ON drafts USING (author_id <> current_setting('app.user_id')::integer)")
	equal(t, s.askAs(b.as(2), t, drafts).at(t, "drafts.nodes.n"), "1")
}

func TestCursorsAreBoundToTheSession(t *testing.T) {
	t.Parallel()
	b := newBlog(t)
	session := postgres.Session{"role": {Claim: "role"}, "request.jwt.claims": {Claim: "*"}, "app.user_id": {Claim: "app.user"}}
	s := serveBlog(t, withSession(t, b.DB, session))
	with := func(name string, value any) context.Context {
		all := claims{"role": b.member, "sub": "1", "app": claims{"user": 1}, "exp": 1}
		all[name] = value
		return relay.WithClaims(t.Context(), all)
	}
	// The reviews are in another source, and which of them match depends on the caller all the same.
	for _, list := range []string{"posts(", "reviews(author: 1, "} {
		cursor := s.askAs(with("exp", 1), t, `{ list: `+list+`first: 1) { pageInfo { endCursor } } }`).at(t, "list.pageInfo.endCursor")
		next := fmt.Sprintf(`{ list: %sfirst: 1, after: %q) { nodes { n } } }`, list, cursor)
		equal(t, s.askAs(with("exp", 2), t, next).failures(), nil)
		for name, value := range (claims{"sub": "2", "role": b.guest, "app": claims{"user": 2}}) {
			refusal := s.askAs(with(name, value), t, next).refused(t, connection.CursorMismatch)
			equal(t, refusal.Extensions["changed"], any([]string{"viewer"}))
		}
	}
	// Without a role there is no reading that source, and the other is not affected.
	s.ask(t, `{ posts { totalCount } }`).refused(t, connection.Unauthenticated)
	s.ask(t, `{ reviews(author: 1) { totalCount } }`).refused(t, connection.Unauthenticated)
	equal(t, s.ask(t, `{ reviews { totalCount } }`).at(t, "reviews.totalCount"), "24")
}

// Reviews are restricted along a path into the source with the session.
const ruledBlogSchema = `
type Query {
  posts: PostConnection @paginate(sort: "PostSort")
  people(name: String @filter): PersonConnection @paginate
  reviews: ReviewConnection @paginate
}
enum PostSort { N @sort(by: "n")  AUTHOR @sort(by: "author.name", scan: true) }
type Person @rows(source: "main", table: "people") @restrict(public: true) {
  n: Int! @column(name: "id")
  name: String @restrict(where: "id = :sub OR 'staff' IN (:groups)")
  drafts: Int! @column(sql: "(SELECT count(*)::integer FROM drafts d WHERE d.author_id = people.id AND d.author_id = :sub)")
  followers: FollowConnection! @hidden @paginate @relation(to: "followeeId")
}
type Follow @rows(source: "main", table: "follows", keyColumns: ["follower_id", "followee_id"]) @restrict(where: "false") {
  followerId: Int!  followeeId: Int!
}
type Post @rows(source: "main", table: "posts") @restrict(field: "author.followers.followerId", claim: "sub") {
  n: Int! @column(name: "id")  authorId: Int!  author: Person @relation(from: "authorId")
}
type Review @rows(source: "far", table: "reviews") @restrict(field: "post.authorId", claim: "authors") {
  n: Int! @column(name: "id")  postId: Int!  post: Post @relation(from: "postId")
}`

func TestRulesAndPoliciesBothApply(t *testing.T) {
	onEachRoute(t, func(t *testing.T, b blog, route *testdb.DB) {
		b.Exec(t, "CREATE INDEX ON follows (followee_id, follower_id)")
		sources := blogSources(t, withSession(t, route, b.session()))
		s := serveSDL(t, ruledBlogSchema, sources)
		first := claims{"role": b.member, "sub": 1, "authors": []int{1, 2}}
		staff := claims{"role": b.member, "sub": 2, "authors": 1, "groups": []string{"sales", "staff"}}
		sees := func(caller claims, query, path, want string) {
			t.Helper()
			equal(t, s.askAs(relay.WithClaims(t.Context(), caller), t, query).at(t, path), want)
		}
		// 1 follows 2 and 3. The policies hide the person 3, and the posts of 2 that are not open.
		sees(first, `{ posts { nodes { n } } }`, "posts.nodes.n", "9 21")
		sees(staff, `{ posts(orderBy: {field: AUTHOR}) { nodes { n } } }`, "posts.nodes.n", "12 24 3 15")
		sees(first, `{ people { nodes { name } } }`, "people.nodes.name", "p1 <nil> <nil>")
		sees(staff, `{ people { nodes { name } } }`, "people.nodes.name", "p1 p2 p4")
		sees(first, `{ people(name: "p2") { totalCount } }`, "people.totalCount", "0")
		sees(staff, `{ people { nodes { drafts } } }`, "people.nodes.drafts", "0 1 0")
		sees(first, `{ reviews { nodes { n } } }`, "reviews.nodes.n", "4 8 9 12 16 20 21 24")
		sees(staff, `{ reviews { nodes { n } } }`, "reviews.nodes.n", "12 24")

		loaded, err := catalog.Load([]catalog.File{{Name: "schema.graphqls", Text: ruledBlogSchema}}, catalog.Options{})
		check(t, err)
		job := export.Job{Catalog: loaded, Sources: sources, Connection: "reviews", Checkpoint: filepath.Join(t.TempDir(), "reviews"), Claims: staff}
		var exported []export.Row
		check(t, job.Run(t.Context(), func(_ context.Context, batch export.Batch) error {
			exported = append(exported, batch.Rows...)
			return nil
		}))
		text, err := json.Marshal(exported)
		check(t, err)
		equal(t, string(text), `[{"n":12,"postId":12},{"n":24,"postId":24}]`)
	})
}

func TestASessionGivesNoEstimate(t *testing.T) {
	t.Parallel()
	b := newBlog(t)
	b.Exec(t, "ANALYZE")
	s := serveBlog(t, withSession(t, b.DB, b.session()))
	s.ask(t, `{ posts { estimatedCount } few: posts(author: 1) { estimatedCount } }`).
		is(t, `{"posts": {"estimatedCount": null}, "few": {"estimatedCount": "2"}}`)
}

// The pool is the application's, so the test can look at the very connections that the source has used.
func TestNoFailureLeavesSettingsOnAConnection(t *testing.T) {
	onEachRoute(t, func(t *testing.T, b blog, route *testdb.DB) {
		pool, err := pgxpool.New(t.Context(), route.URL+"&pool_max_conns=1&default_query_exec_mode=exec")
		check(t, err)
		defer pool.Close()
		source, err := postgres.New(pool).WithSession(b.session())
		check(t, err)
		s := serveBlog(t, source)
		const query = `{ drafts { nodes { n } } }`
		clean := func(after string) {
			t.Helper()
			for range 2 { // PgBouncer has two connections, and takes them in turn
				var left string
				check(t, pool.QueryRow(t.Context(), `SELECT concat(current_user, current_setting('app.user_id', true),
					current_setting('request.jwt.claims', true))`).Scan(&left))
				if left != b.User(t) {
					t.Errorf("after %s the connection has %q", after, left)
				}
			}
			equal(t, s.askAs(b.as(2), t, query).at(t, "drafts.nodes.n"), "2")
		}
		clean("start-up")
		clean("a page")

		stranger := b.Role(t, "stranger", "")
		for _, role := range []any{stranger, "no such role", "none", b.User(t), "", 7, []string{b.member}, b.member + "\x00", b.member + strings.Repeat(" ", 63)} {
			s.askAs(relay.WithClaims(t.Context(), claims{"role": role, "sub": 1}), t, query).refused(t, connection.Unauthenticated)
			clean(fmt.Sprintf("the role %q", role))
		}
		s.askAs(b.as("1\x00"), t, query).refused(t, connection.Unauthenticated)
		for _, sub := range []any{nil, "one", "1' OR '1' = '1", []int{1}, claims{"a": 1}} {
			refusal := s.askAs(b.as(sub), t, query).refused(t, connection.SourceUnavailable)
			if !strings.Contains(refusal.Message, "the caller's claims") {
				t.Errorf("the claim %v gave: %s", sub, refusal.Message)
			}
			clean(fmt.Sprint("the claim ", sub))
		}

		// Each of these ends a read that has its settings, and waits for a lock.
		const waiting = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
		for name, stop := range map[string]func(leave, expire func()){
			"a cancelled request": func(leave, _ func()) { leave() },
			"a timeout":           func(_, expire func()) { expire() },
			"the server's limit":  func(_, _ func()) { b.Exec(t, "SELECT pg_cancel_backend(pid) "+waiting) },
		} {
			lock, err := b.SQL.Begin()
			check(t, err)
			_, err = lock.Exec("LOCK drafts")
			check(t, err)
			ctx, leave := context.WithCancel(b.as(1))
			timed := &expiring{Context: ctx, done: make(chan struct{})}
			if name == "a timeout" {
				ctx = timed
			}
			replies := make(chan reply, 1)
			go func() { replies <- s.askAs(ctx, t, query) }()
			testkit.Poll{Every: 5 * time.Millisecond, Limit: time.Minute}.Until(t, "the read waits", func() (waits bool) {
				check(t, b.SQL.QueryRow("SELECT count(*) > 0 "+waiting).Scan(&waits))
				return waits
			})
			stop(leave, func() { close(timed.done) })
			if r := <-replies; r.Errors == nil {
				t.Errorf("%s gave %s", name, r.Data)
			}
			leave()
			check(t, lock.Rollback())
			clean(name)
		}
	})
}

// expiring is a context whose deadline passes when a test says so.
type expiring struct {
	context.Context
	done chan struct{}
}

func (c *expiring) Done() <-chan struct{} { return c.done }

func (c *expiring) Err() error {
	select {
	case <-c.done:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

func TestAllowLimitsAClaim(t *testing.T) {
	t.Parallel()
	b := newBlog(t)
	admin := b.Role(t, "admin", "BYPASSRLS IN ROLE "+b.member+" ROLE "+b.User(t))
	session := b.session()
	asAdmin := relay.WithClaims(t.Context(), claims{"role": admin})
	const query = `{ drafts { nodes { n } } }`
	equal(t, serveBlog(t, withSession(t, b.DB, session)).askAs(asAdmin, t, query).at(t, "drafts.nodes.n"), "1 2")

	session["role"] = postgres.Setting{Claim: "role", Default: b.guest, Allow: []string{b.member}}
	session["app.user_id"] = postgres.Setting{Claim: "sub", Allow: []string{"1"}}
	s := serveBlog(t, withSession(t, b.DB, session))
	s.askAs(asAdmin, t, query).refused(t, connection.Unauthenticated)
	s.askAs(b.as(2), t, query).refused(t, connection.Unauthenticated)
	equal(t, s.askAs(b.as(1), t, query).at(t, "drafts.nodes.n"), "1")
}

func TestAWrapperMustEmbedASourceWithASession(t *testing.T) {
	t.Parallel()
	b := newBlog(t)
	source := withSession(t, b.DB, postgres.Session{"role": {Default: b.member}, "app.user_id": {Claim: "sub"}})
	const schema = `type Query { drafts: DraftConnection @paginate }  type Draft @rows(source: "main", table: "drafts") { n: Int! @column(name: "id") }`
	ask := func(wrapper connection.Source) reply {
		return serveSDL(t, schema, map[string]connection.Source{"main": wrapper}).askAs(b.as(1), t, `{ drafts { nodes { n } } }`)
	}
	equal(t, ask(struct{ *postgres.Source }{source}).at(t, "drafts.nodes.n"), "1")
	ask(struct{ connection.Source }{source}).refused(t, connection.SourceUnavailable)
}

// One request of an application may read for several callers. Its loaders read under a context that they share.
func TestResolversWithOtherClaimsShareNoRead(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	tables := testapp.Tables(false)
	testrows.Load(t, db, tables["main"]...)
	reader := db.Role(t, "reader", "")
	db.Exec(t, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO "+reader+`;
		ALTER TABLE authors ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON authors USING (handle = current_setting('app.handle'))`)
	main := withSession(t, db.Login(t, reader), postgres.Session{"role": {Default: reader}, "app.handle": {Claim: "handle"}})

	found := make([]string, 6)
	findAll := func(ctx context.Context) (*graph.NoteConnection, error) {
		var resolvers sync.WaitGroup
		for i := range found {
			resolvers.Go(func() {
				ctx := relay.WithClaims(ctx, claims{"handle": fmt.Sprint("a", i/3+1)})
				author, err := relay.Find[graph.Author](ctx, connection.IntValue(int64(i%3+1)))
				found[i] = fmt.Sprint(err)
				if author != nil {
					found[i] = author.Handle
				}
			})
		}
		resolvers.Wait()
		return nil, nil
	}
	config := relay.Config{Sources: map[string]connection.Source{"main": main, "far": newSpy(t, tables["far"]...)}, AllowMissingIndex: true}
	setup{config: config, resolver: testapp.Resolver{Edited: findAll}}.each(t, ways[1:], func(t *testing.T, s *server) {
		r := s.askAs(relay.WithClaims(t.Context(), claims{"handle": "a3"}), t, `{ edited { totalCount } authors { nodes { handle } } }`)
		equal(t, r.at(t, "authors.nodes.handle"), "a3")
		equal(t, found, []string{"a1", "<nil>", "<nil>", "<nil>", "a2", "<nil>"})
	})
}
