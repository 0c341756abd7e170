package relay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
)

func TestFilters(t *testing.T) {
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		for filter, want := range map[string]string{
			`{}`:                                  "a b c d",
			`null`:                                "a b c d",
			`{small: null}`:                       "a b c d",
			`{small: 2}`:                          "b",
			`{small: -2147483648}`:                "c",
			`{not: 2}`:                            "a c d",
			`{among: [0, 1, 7]}`:                  "a d",
			`{among: 1}`:                          "a",
			`{among: []}`:                         "",
			`{over: 9223372036854775806}`:         "a",
			`{over: "9223372036854775806"}`:       "a",
			`{price: "12345678901234567890.110"}`: "b",
			`{price: 12345678901234567890.11}`:    "b",
			`{atMost: 0.5}`:                       "a c",
			`{atMost: 0}`:                         "c",
			`{since: "2024-05-01T14:00:00.000000001+02:00"}`:  "a",
			`{since: "2024-05-01T12:00:00Z"}`:                 "a b",
			`{until: "2024-03-01"}`:                           "a c",
			`{token: "0B1E5A52-6F0C-4D0E-9C57-0123456789AB"}`: "a",
			`{level: HIGH}`:                                   "b",
			`{blank: true}`:                                   "d",
			`{blank: false}`:                                  "a b c",
			`{prefix: "50%"}`:                                 "a",
			`{prefix: ""}`:                                    "a b c",
			`{tagged: "x"}`:                                   "a b",
			`{tagged: ["y", "x"]}`:                            "a",
			`{flags: {}}`:                                     "a b", // the input field's default
			`{flags: {flag: null}}`:                           "a b c d",
			`{flags: {flag: false}}`:                          "c",
			`{not: 1, tagged: "x"}`:                           "b",
		} {
			got := s.ask(t, `{ samples(filter: `+filter+`) { nodes { code } } }`).at(t, "samples.nodes.code")
			if got = strings.ReplaceAll(got, ":%3A", ""); got != want {
				t.Errorf("%s gives %q, want %q", filter, got, want)
			}
		}
	})
}

func TestVariables(t *testing.T) {
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		for _, c := range []struct{ declared, filter, given, want string }{
			{`$v: [Int!]`, `{among: $v}`, `{"v": []}`, "0"},
			{`$v: [Int!]`, `{among: $v}`, `{"v": 1}`, "1"},
			{`$v: [Int!]`, `{among: $v}`, `{}`, "4"},
			{`$v: [Int!] = []`, `{among: $v}`, `{}`, "0"},
			{`$v: Int!`, `{among: [$v, 2]}`, `{"v": 1}`, "2"},
			{`$v: Decimal`, `{price: $v}`, `{"v": 12345678901234567890.11}`, "1"},
			{`$v: Decimal = 12345678901234567890.11`, `{price: $v}`, `{}`, "1"},
			{`$v: BigInt`, `{over: $v}`, `{"v": 9223372036854775806}`, "1"},
			{`$v: Boolean`, `{flags: {flag: $v}}`, `{}`, "2"},
			{`$v: Boolean`, `{flags: {flag: $v}}`, `{"v": null}`, "4"},
			{`$v: SampleFilter`, `$v`, `{"v": {"flags": {}, "level": "LOW"}}`, "1"},
		} {
			r := s.ask(t, fmt.Sprintf(`query (%s) { samples(filter: %s) { totalCount } }`, c.declared, c.filter), c.given)
			if got := r.at(t, "samples.totalCount"); got != c.want {
				t.Errorf("%+v counts %s", c, got)
			}
		}
	})
}

// gqlparser lets all of these through, or panics. In an application gqlgen's own code reads them first.
func TestValuesThatGqlparserMisreads(t *testing.T) {
	s := setup{}.standalone(t)
	for _, c := range []struct{ query, variables, want string }{
		{`query ($n: Int) { samples(first: $n) { pageSize } }`, `{"n": "5"}`, `first: "5" is not a whole number`},
		{`query ($n: Int) { samples(first: $n) { pageSize } }`, `{"n": 4294967297}`, `at most 32 bits`},
		{`query ($d: SortDirection) { posts(orderBy: {field: TITLE, direction: $d}) { pageSize } }`, `{"d": "desc"}`, `mind its case`},
		{`query ($l: Level) { samples(filter: {level: $l}) { pageSize } }`, `{"l": "low"}`, `filter.level: "low" is not one of HIGH, LOW`},
	} {
		if e := s.ask(t, c.query, c.variables).refused(t, connection.BadUserInput); !strings.Contains(e.Message, c.want) {
			t.Errorf("%s with %s: %s", c.query, c.variables, e.Message)
		}
	}
}

func TestAnIntegerLiteralBeyond64Bits(t *testing.T) {
	s, config := setup{}.start(t)
	s.Executor = serve(t, append([]catalog.File{{Name: "more.graphqls", Text: `extend type Query {
		above(big: BigInt @filter(op: GT)): SampleConnection! @paginate
	}`}}, testapp.Standalone...), catalog.Options{}, config)
	s.ask(t, `{ above(big: -99999999999999999999) { totalCount } }`).is(t, `{"above": {"totalCount": 3}}`)
}

func TestBadValues(t *testing.T) {
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		for _, field := range []string{
			`samples(first: -1)`, `samples(last: -1)`, `feed(skip: -1)`, `feed(skip: 11)`, `feed(seek: "soon")`, `feed(by: "?")`,
			`samples(filter: {over: 1.5})`, `samples(filter: {over: "x"})`, `samples(filter: {price: true})`, `samples(filter: {price: "1e99999"})`,
			`samples(filter: {since: "yesterday"})`, `samples(filter: {until: "2024-02-30"})`, `samples(filter: {token: "1"})`, `samples(filter: {token: {}})`,
		} {
			s.ask(t, `{ `+field+` { totalCount } }`).refused(t, connection.BadUserInput)
			if calls := s.main.take(); calls != nil {
				t.Errorf("%s was read", field)
			}
		}
	})
}

func TestFiltersByGlobalID(t *testing.T) {
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		a1, a2, post := id("Author", 1), id("Author", 2), id("Post", 1)
		for field, want := range map[string]string{
			fmt.Sprintf(`feed(by: %q)`, a1):                           "11", // 9 posts, and a photo on each shard
			fmt.Sprintf(`feed(by: %q, kinds: PHOTO)`, a1):             "2",
			fmt.Sprintf(`feed(by: %q)`, post):                         "0",
			`feed(kinds: [])`:                                         "0",
			fmt.Sprintf(`posts(filter: {byAny: [%q, %q]})`, a1, a2):   "18",
			fmt.Sprintf(`posts(filter: {byAny: [%q, %q]})`, post, a2): "9",
			fmt.Sprintf(`posts(filter: {notBy: %q})`, a1):             "43", // as in SQL, without the 8 that have no author
			fmt.Sprintf(`posts(filter: {notBy: %q})`, post):           "52",
			`posts(filter: {orphan: true})`:                           "8",
			fmt.Sprintf(`posts(ownId: [%q, %q])`, post, a2):           "1",
		} {
			if got := s.ask(t, `{ list: `+field+` { totalCount } }`).at(t, "list.totalCount"); got != want {
				t.Errorf("%s counts %s, want %s", field, got, want)
			}
		}
	})
}

func TestSeek(t *testing.T) {
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		titles := func(args string) string {
			return s.ask(t, `{ posts(`+args+`) { nodes { title } } }`).at(t, "posts.nodes.title")
		}
		equal(t, titles(`first: 2, seek: "2024-05-02"`), "post 24 post 25")
		equal(t, titles(`first: 2, seek: "post 3", orderBy: {field: TITLE}`), "post 30 post 31")
		equal(t, titles(`first: 2, seek: "post 3", orderBy: {field: TITLE, direction: DESC}`), "post 29 post 28")
		cursor := s.ask(t, `{ posts(first: 1, seek: "2024-05-02") { pageInfo { endCursor } } }`).at(t, "posts.pageInfo.endCursor")
		equal(t, titles(fmt.Sprintf(`last: 2, before: %q`, cursor)), "post 22 post 23")
		equal(t, titles(fmt.Sprintf(`first: 1, after: %q, seek: "2020-01-01"`, cursor)), "post 25")
	})
}

func TestCursorErrorsSayWhatChanged(t *testing.T) {
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		cursor := s.ask(t, `{ feed(first: 1, kinds: [POST, PHOTO]) { edges { cursor } } }`).at(t, "feed.edges.cursor")
		ask := func(field, args string) reply {
			return s.ask(t, fmt.Sprintf(`query ($k: [Kind!] = [PHOTO, POST]) { k: feed(kinds: $k) { pageSize } list: %s(after: %q, %s) { nodes { __typename } } }`, field, cursor, args))
		}
		equal(t, ask("feed", `kinds: $k, last: 1`).failures(), nil)
		changed := func(r reply) any { return r.refused(t, connection.CursorMismatch).Extensions["changed"] }
		equal[any](t, changed(ask("feed", `kinds: POST`)), []string{"filter"})
		equal[any](t, changed(ask("feed", `kinds: $k, orderBy: {field: CREATED_AT, direction: ASC}`)), []string{"order"})
		equal[any](t, changed(ask("posts", ``)), []string{"connection", "order", "filter"})
		cursor = cursor[:20] + strings.ToUpper(cursor[20:])
		ask("feed", `kinds: $k`).refused(t, connection.CursorInvalid)
	})
}

func TestSizes(t *testing.T) {
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		equal[any](t, s.ask(t, `{ posts(first: 101) { pageSize } }`).refused(t, connection.PageTooLarge).Extensions["max"], 100)
		s.ask(t, `{ a: authors(first: 1000) { pageSize } b: authors(first: null, after: "") { pageSize } feed { totalCount totalCountCapped } }`).
			is(t, `{"a": {"pageSize": 60}, "b": {"pageSize": 5}, "feed": {"totalCount": 50, "totalCountCapped": true}}`)
	})
}

func TestASourceThatIsDown(t *testing.T) {
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		s.far.down.Store(true)
		e := s.ask(t, `{ feed { nodes { id } } }`).refused(t, connection.SourceUnavailable)
		if equal[any](t, e.Extensions["sources"], []string{"far"}); strings.Contains(e.Message, "secret") {
			t.Errorf("the client is told %q", e.Message)
		}
		equal(t, s.ask(t, `{ feed(allowPartial: true) { missingSources } }`).at(t, "feed.missingSources"), "far")
		s.ask(t, fmt.Sprintf(`{ nodes(ids: [%q, %q]) { ... on Photo { width } } }`, id("Photo@us", 1), id("Photo@eu", 1))).
			is(t, `{"nodes": [null, {"width": 301}]}`, "nodes[0] SOURCE_UNAVAILABLE")
	})
}

// Clients keep these, so they must never change.
func TestPinnedIDsAndCursors(t *testing.T) {
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		r := s.ask(t, `{
			feed(first: 2) { edges { cursor node { id } } }
			samples(filter: {level: HIGH}) { edges { cursor node { id } } }
			author(handle: "a1") { posts(first: 1) { edges { cursor } } }
		}`)
		equal(t, r.at(t, "feed.edges.node.id"), "UG9zdDo2MA UGhvdG9AZXU6MTA")
		equal(t, r.at(t, "samples.edges.node.id"), "U2FtcGxlOjE6YiUzQSUyNTNB")
		equal(t, r.at(t, "feed.edges.cursor"), "AV03zaA3tVXhMJ5RsIQqOB-KTAyuH3aGseVtVusPJ4Qc4K26VeNCUmzQSyDkeEc AV03rsIQ0L_iAvlQ-RaAw2kM8GSCD5JCBFgMsJ6E7Nw-2vKj_ijgpsxYHeySqD0")
		equal(t, r.at(t, "samples.edges.cursor"), "AV03Srv4DIuvLYX0GldU-GTRHpa_EmW7yCChZFbcJfPK9ZecfzWA1d0HtMKF")
		equal(t, r.at(t, "author.posts.edges.cursor"), "AV03npMKiQMCS6ARv-QMCVCswkqvg2tS2ClKjy_bnZMWzV2jvVQ")
		s.ask(t, `{ nodes(ids: ["U2FtcGxlOjE6YiUzQSUyNTNB", "UGhvdG9AZXU6MTA", "UGhvdG86MTA", "?"]) { ... on Sample { code } ... on Photo { width } } }`).
			is(t, `{"nodes": [{"code": "b:%3A"}, {"width": 310}, null, null]}`, "nodes[3] BAD_USER_INPUT")
	})
}
