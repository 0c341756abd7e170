package relay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/internal/testing/testapp/graph"
	"github.com/riffle-graphql/riffle/relay"
)

func TestDirectivesOnFieldsAndTypesRun(t *testing.T) {
	setup{}.each(t, ways[1:], func(t *testing.T, s *server) {
		const query = `{ guarded(first: 1) { nodes { body } } vaults { nodes { code } } notes(first: 1) { nodes { secret vault { code } } } }`
		s.ask(t, query).is(t, `{"guarded": null, "vaults": null, "notes": {"nodes": [{"secret": null, "vault": null}]}}`,
			"guarded", "notes.nodes[0].secret", "notes.nodes[0].vault", "vaults.nodes")

		// gqlgen writes this ID as a number, so Riffle does not write it.
		admin := testapp.As(t.Context(), "admin")
		s.askAs(admin, t, `{ guarded(first: 1) { nodes { secret vault { id code } } } vaults { edges { node { code } } } }`).
			is(t, `{"guarded": {"nodes": [{"secret": "note 1", "vault": {"id": 1, "code": "open sesame"}}]}, "vaults": {"edges": [{"node": {"code": "open sesame"}}]}}`)
		equal(t, graph.Riffle.Fields["Vault.id"].Code, true)

		// The directive reads a column that neither the client nor @computed names.
		s.ask(t, `{ notes(first: 2) { nodes { excerpt } } }`).is(t, `{"notes": {"nodes": [{"excerpt": "note"}, {"excerpt": null}]}}`)
		s.ask(t, `{ notes(first: 1) { nodes { writer { handle @upper } } } }`).is(t, `{"notes": {"nodes": [{"writer": {"handle": "A2"}}]}}`)
	})
}

func TestOnlyAGateLeavesItsFieldOnTheDirectPath(t *testing.T) {
	for _, gates := range [][]string{nil, {"auth"}} {
		s := setup{application: &relay.Application{Gates: gates}}.direct(t)
		const query = `{ guarded(first: 1) { nodes { body } } }`
		s.ask(t, query).is(t, `{"guarded": null}`, "guarded")
		s.askAs(testapp.As(t.Context(), "admin"), t, query).is(t, `{"guarded": {"nodes": [{"body": "note 1"}]}}`)
		calls := s.main.take()
		equal(t, len(calls), 1)
		equal(t, calls[0][0].Query.Width() == 2, gates != nil) // or else the directive gets every column
		s.ask(t, `{ notes(first: 1) { nodes { secret vault { code } } } }`).
			is(t, `{"notes": {"nodes": [{"secret": null, "vault": null}]}}`, "notes.nodes[0].secret", "notes.nodes[0].vault")
	}
}

func TestWhatADirectiveMakesOfAnArgumentHolds(t *testing.T) {
	setup{}.each(t, ways[1:], func(t *testing.T, s *server) {
		a1 := testapp.As(t.Context(), "a1")
		for _, args := range []string{`first: 9`, `owner: "a2"`, `owner: null`, `filter: {owner: "a2"}`} {
			equal(t, s.askAs(a1, t, `{ notes(`+args+`) { nodes { owner } } }`).at(t, "notes.nodes.owner"), "a1 a1 a1 a1")
		}
		// The rest of such an argument is as the client gave it.
		equal(t, s.askAs(a1, t, `{ notes(filter: {ids: []}) { totalCount } }`).at(t, "notes.totalCount"), "0")
		equal(t, s.askAs(a1, t, fmt.Sprintf(`{ notes(filter: {ids: [%q, %q]}) { totalCount } }`, id("Note", 3), id("Note", 4))).at(t, "notes.totalCount"), "1")
	})
}

// around returns setups that add field middleware in each way that gqlgen allows.
func around(middleware graphql.FieldMiddleware) map[string]setup {
	add := func(e *executor.Executor) { e.AroundFields(middleware) }
	wrap := func(e *executor.Executor) {
		e.AroundOperations(func(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
			op := graphql.GetOperationContext(ctx)
			inner := op.ResolverMiddleware
			op.ResolverMiddleware = func(ctx context.Context, next graphql.Resolver) (any, error) {
				return middleware(ctx, func(ctx context.Context) (any, error) { return inner(ctx, next) })
			}
			return next(ctx)
		})
	}
	return map[string]setup{"before": {before: add}, "after": {after: add}, "operation before": {before: wrap}, "operation after": {after: wrap}}
}

func TestFieldMiddlewareCanRefuseAnyField(t *testing.T) {
	for name, with := range around(func(ctx context.Context, next graphql.Resolver) (any, error) {
		fc := graphql.GetFieldContext(ctx)
		switch fc.Object + "." + fc.Field.Name {
		case "Post.score":
			return nil, errors.New("forbidden")
		case "Note.writer":
			if (*fc.Parent.Result.(**graph.Note)).Private {
				return nil, nil
			}
		}
		return next(ctx)
	}) {
		t.Run(name, func(t *testing.T) {
			with.direct(t).ask(t, `{ notes(first: 2) { nodes { writer { posts(first: 1) { nodes { score } } } } } }`).
				is(t, `{"notes": {"nodes": [{"writer": {"posts": {"nodes": [{"score": null}]}}}, {"writer": null}]}}`, "notes.nodes[0].writer.posts.nodes[0].score")
		})
	}
}

func TestWhatFieldMiddlewareMakesOfAnArgumentHolds(t *testing.T) {
	for name, with := range around(func(ctx context.Context, next graphql.Resolver) (any, error) {
		if fc := graphql.GetFieldContext(ctx); fc.Object == "Author" && fc.Field.Name == "posts" {
			fc.Args["status"] = new(graph.StatusLive)
		} else if filter, ok := fc.Args["filter"].(*graph.PostFilter); ok {
			filter.Status = new(graph.StatusLive)
		} else if fc.Field.Name == "author" {
			fc.Args["handle"] = "a1"
		}
		return next(ctx)
	}) {
		t.Run(name, func(t *testing.T) {
			r := with.direct(t).ask(t, `{
				posts(first: 2, filter: {status: DRAFT}) { nodes { status } }
				authors(first: 2) { nodes { posts(first: 1, status: DRAFT) { nodes { status } } } }
				author(handle: "a2") { handle }
			}`)
			equal(t, r.at(t, "posts.nodes.status")+" "+r.at(t, "authors.nodes.posts.nodes.status")+" "+r.at(t, "author.handle"), "LIVE LIVE LIVE LIVE a1")
		})
	}
}

func TestRootMiddlewareMayKeepWhatRiffleWrote(t *testing.T) {
	kept := map[string]graphql.Marshaler{}
	s := setup{after: func(e *executor.Executor) {
		e.AroundRootFields(func(ctx context.Context, next graphql.RootResolver) graphql.Marshaler {
			alias := graphql.GetRootFieldContext(ctx).Field.Alias
			if kept[alias] == nil {
				kept[alias] = next(ctx)
			}
			return kept[alias]
		})
	}}.direct(t)
	for range 2 {
		equal(t, s.ask(t, `{ notes(first: 2) { nodes { writer { handle } } } }`).at(t, "notes.nodes.writer.handle"), "a2 a3")
		equal(t, s.ask(t, `{ one: notes(first: 1) { nodes { writer { handle } } } }`).at(t, "one.nodes.writer.handle"), "a2")
	}
}

func TestSkipFieldMiddleware(t *testing.T) {
	var seen atomic.Int64
	with := around(func(ctx context.Context, next graphql.Resolver) (any, error) {
		seen.Add(1)
		return next(ctx)
	})["after"]
	with.application = &relay.Application{SkipFieldMiddleware: true}
	s := with.direct(t)
	equal(t, s.ask(t, `{ notes(first: 2) { nodes { writer { handle } } } }`).at(t, "notes.nodes.writer.handle"), "a2 a3")
	equal(t, seen.Load(), 1)
	s.ask(t, `{ notes(first: 1) { nodes { secret } } }`).is(t, `{"notes": {"nodes": [{"secret": null}]}}`, "notes.nodes[0].secret")
}

func TestAnExtensionMayCutFieldsFromTheDocument(t *testing.T) {
	type cut struct{}
	s := setup{before: func(e *executor.Executor) {
		e.SetQueryCache(lru.New[*ast.QueryDocument](1))
		e.AroundOperations(func(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
			if ctx.Value(cut{}) != nil {
				nodes := graphql.GetOperationContext(ctx).Operation.SelectionSet[0].(*ast.Field).SelectionSet[0].(*ast.Field)
				nodes.SelectionSet = nodes.SelectionSet[:1]
			}
			return next(ctx)
		})
	}}.direct(t)
	const query = `{ notes(first: 1) { nodes { owner body } } }`
	s.ask(t, query).is(t, `{"notes": {"nodes": [{"owner": "a2", "body": "note 1"}]}}`)
	s.ask(t, `{ __typename }`) // so that the query is parsed again
	s.askAs(context.WithValue(t.Context(), cut{}, true), t, query).is(t, `{"notes": {"nodes": [{"owner": "a2"}]}}`)
}

func TestNodeIsOptIn(t *testing.T) {
	query := fmt.Sprintf(`{ node(id: %q) { id } nodes(ids: [%[1]q, %q]) { __typename } }`, id("Note", 1), id("Post", 1))
	setup{application: &relay.Application{}}.each(t, ways[1:], func(t *testing.T, s *server) {
		s.ask(t, query).is(t, `{"node": null, "nodes": [null, null]}`)
		equal(t, len(s.main.take()), 0)
	})
	setup{}.direct(t).ask(t, query).is(t, `{"node": null, "nodes": [null, {"__typename": "Post"}]}`)

	_, config := setup{}.start(t)
	if _, err := relay.NewExtension(t.Context(), graph.Riffle, relay.Application{Nodes: []string{"Vault"}}, config); err == nil || !strings.Contains(err.Error(), "Vault") {
		t.Errorf("a type that is no Node gives %v", err)
	}
}

func edited(resolve func(ctx context.Context) (*graph.NoteConnection, error)) setup {
	return setup{resolver: testapp.Resolver{Edited: resolve}}
}

func TestWhichSelectionsTakeTheDirectPath(t *testing.T) {
	var direct bool
	s := edited(func(ctx context.Context) (*graph.NoteConnection, error) {
		page, err := relay.Resolve[*graph.NoteConnection](ctx, nil)
		direct = page == nil
		return page, err
	}).direct(t)
	for selection, want := range map[string]bool{
		`totalCount edges { cursor node { id body writer { feed { nodes { id } } } } }`: true,
		`nodes { id excerpt @skip(if: true) }`:                                          true,
		`nodes { excerpt }`:                                                             false,
		`nodes { secret }`:                                                              false,
		`nodes { body @upper }`:                                                         false,
		`nodes { writer { posts { nodes { headline } } } }`:                             false,
		`pageCount`: false,
	} {
		if s.askAs(testapp.As(t.Context(), "admin"), t, `{ edited { `+selection+` } }`); direct != want {
			t.Errorf("%s: direct is %t", selection, direct)
		}
	}
	s.ask(t, `{ edited { pageCount } }`).is(t, `{"edited": {"pageCount": 2}}`)
}

func TestAnEditedResolverHasTheLastWord(t *testing.T) {
	const query = `{ edited(first: 3) { nodes { owner writer { handle } } } }`
	edited(func(ctx context.Context) (*graph.NoteConnection, error) {
		page, err := relay.Load[*graph.NoteConnection](ctx, nil)
		page.Nodes = slices.DeleteFunc(page.Nodes, func(n *graph.Note) bool { return n.Private })
		page.Nodes[0].Owner, page.Nodes[0].Writer = page.Nodes[0].Body, &graph.Author{Handle: "anonymous"}
		return page, err
	}).each(t, ways[1:], func(t *testing.T, s *server) {
		s.ask(t, query).is(t, `{"edited": {"nodes": [{"owner": "note 1", "writer": {"handle": "anonymous"}}, {"owner": "a1", "writer": {"handle": "a1"}}]}}`)
	})
	edited(func(ctx context.Context) (*graph.NoteConnection, error) {
		_, _ = relay.Resolve[*graph.NoteConnection](ctx, nil)
		return nil, errors.New("forbidden")
	}).direct(t).ask(t, query).is(t, `{"edited": null}`, "edited")
	edited(func(ctx context.Context) (*graph.NoteConnection, error) {
		_, err := relay.Resolve[*graph.NoteConnection](ctx, nil)
		return &graph.NoteConnection{Nodes: []*graph.Note{{Owner: "a5"}}}, err
	}).direct(t).ask(t, query).is(t, `{"edited": {"nodes": [{"owner": "a5", "writer": {"handle": "a5"}}]}}`)
}

func TestConditionsJoinTheFingerprint(t *testing.T) {
	var conditions []relay.Condition
	with := edited(func(ctx context.Context) (*graph.NoteConnection, error) {
		return relay.Resolve[*graph.NoteConnection](ctx, nil, conditions...)
	})
	_, with.config = setup{}.start(t)
	with.config.Sources["main"], with.config.AllowMissingIndex = database(t, "postgres", testapp.Tables(false)["main"]...), true
	s := with.direct(t)
	page := func(after string, c ...relay.Condition) reply {
		conditions = c
		return s.ask(t, fmt.Sprintf(`{ edited(first: 2, after: %q) { nodes { body } pageInfo { endCursor } } }`, after))
	}
	text := connection.TextValue
	for _, c := range []struct {
		condition, other relay.Condition
		want             string
	}{
		{relay.Where("private", connection.Eq, connection.BoolValue(true)), relay.Where("private", connection.Eq, connection.BoolValue(false)), "note 6 note 8"},
		{relay.Where("owner", connection.In, text("a1")), relay.Where("owner", connection.Ne, text("a1")), "note 9 note 12"},
		{relay.WhereSQL("owner = ? OR body = '??'", text("a2")), relay.WhereSQL("owner = ? OR body = '??'", text("a1")), "note 7 note 10"},
		{relay.WhereSQL("id > ?", connection.IntValue(8)), relay.WhereSQL("id < ?", connection.IntValue(8)), "note 11 note 12"},
		{relay.Filter("private", connection.Eq, new(true)), relay.Filter("private", connection.Eq, false), "note 6 note 8"},
		{relay.Filter("owner", connection.In, []string{"a1", "nobody"}), relay.Filter("owner", connection.In, "a1", "a2"), "note 9 note 12"},
		{relay.FilterSQL("id > ?", uint8(8)), relay.FilterSQL("id > ?", 7), "note 11 note 12"},
	} {
		cursor := page("", c.condition).at(t, "edited.pageInfo.endCursor")
		equal(t, page(cursor, c.condition).at(t, "edited.nodes.body"), c.want)
		equal[any](t, page(cursor, c.other).refused(t, connection.CursorMismatch).Extensions["changed"], []string{"filter"})
		page(cursor).refused(t, connection.CursorMismatch)
	}
	// An OR in one condition does not escape another.
	equal(t, page("", relay.WhereSQL("id = 1 OR id = 3"), relay.Where("owner", connection.Eq, text("a1"))).at(t, "edited.nodes.body"), "note 3")
	equal(t, page("", relay.Where("owner", connection.Eq, connection.Value{})).at(t, "edited.nodes.body"), "")

	// A mistaken condition fails the field. It is never left out.
	for _, mistake := range []relay.Condition{
		relay.Where("ownr", connection.Eq, text("a1")), relay.Where("excerpt", connection.Eq, text("a1")), relay.Where("owner", connection.Eq),
		relay.Where("owner", "=", text("a1")), relay.Where("owner", connection.IsNull, text("yes")), relay.WhereSQL("owner = ?"), {},
		relay.Filter("owner", connection.Eq, struct{}{}), relay.FilterSQL("id = ?", []int{1}),
	} {
		page("", mistake).refused(t, connection.Internal)
	}
}

func TestParentsThatTheApplicationMade(t *testing.T) {
	setup{}.each(t, ways[1:], func(t *testing.T, s *server) {
		r := s.ask(t, fmt.Sprintf(`{
			teams(count: 3) { posts(first: 1) { nodes { title } } }
			picks(ids: [%q, %q]) { author { posts(first: 1) { nodes { title } pageInfo { endCursor } } } }
		}`, id("Author", 4), id("Author", 2)))
		equal(t, r.at(t, "teams.posts.nodes.title"), "post 01 post 02 post 03")
		equal(t, r.at(t, "picks.author.posts.nodes.title"), "post 04 post 02")

		// The cursor is that of the same row as Riffle reads it.
		cursor := strings.Fields(r.at(t, "picks.author.posts.pageInfo.endCursor"))[0]
		next := func(handle string) reply {
			return s.ask(t, fmt.Sprintf(`{ author(handle: %q) { posts(first: 1, after: %q) { nodes { title } } } }`, handle, cursor))
		}
		equal(t, next("a4").at(t, "author.posts.nodes.title"), "post 11")
		next("a2").refused(t, connection.CursorMismatch)

		s.ask(t, fmt.Sprintf(`{ picks(ids: [%q]) { author { posts { totalCount } } } }`, id("Post", 1))).refused(t, connection.Internal)
	})
}

func TestEdgeOfHasTheCursorThatAPageGives(t *testing.T) {
	setup{}.each(t, ways[1:], func(t *testing.T, s *server) {
		for _, c := range []struct{ args, query, path string }{
			{``, `{ feed(first: 100%s) { edges { cursor node { id } } } }`, "feed"},
			{`direction: ASC`, `{ feed(first: 100, orderBy: {field: CREATED_AT, direction: ASC}%s) { edges { cursor node { id } } } }`, "feed"},
			{`nested: true`, `{ author(handle: "a2") { feed(first: 100%s) { edges { cursor node { id } } } } }`, "author.feed"},
		} {
			edge := s.ask(t, fmt.Sprintf(`mutation { edgeOf(post: %q, %s) { cursor node { author { handle } } } }`, id("Post", 30), c.args))
			equal(t, edge.at(t, "edgeOf.node.author.handle"), "a2")
			cursor, whole := edge.at(t, "edgeOf.cursor"), s.ask(t, fmt.Sprintf(c.query, ""))
			ids := strings.Fields(whole.at(t, c.path+".edges.node.id"))
			i := slices.Index(ids, id("Post", 30))
			equal(t, cursor, strings.Fields(whole.at(t, c.path+".edges.cursor"))[i])
			equal(t, strings.Fields(s.ask(t, fmt.Sprintf(c.query, `, after: "`+cursor+`"`)).at(t, c.path+".edges.node.id")), ids[i+1:])
		}
		s.ask(t, fmt.Sprintf(`mutation { a: edgeOf(post: %q) { cursor } b: edgeOf(post: %q) { cursor } c: edgeOf(post: "?") { cursor } }`, id("Post", 99), id("Author", 1))).
			is(t, `{"a": null, "b": null, "c": null}`, "c BAD_USER_INPUT")
	})
}

func TestMisuseIsAnError(t *testing.T) {
	for name, misuse := range map[string]func(ctx context.Context) error{
		"half a key": func(ctx context.Context) error {
			_, err := relay.Find[graph.Sample](ctx, connection.IntValue(1))
			return err
		},
		"no rows": func(ctx context.Context) error {
			_, err := relay.Find[graph.Team](ctx, connection.IntValue(1))
			return err
		},
		"an edge of a made-up row": func(ctx context.Context) error {
			_, err := relay.EdgeOf[graph.NoteEdge](ctx, relay.List{Field: "Query.notes"}, &graph.Note{})
			return err
		},
		"an edge in another list": func(ctx context.Context) error {
			note, _ := relay.Find[graph.Note](ctx, connection.IntValue(1))
			_, err := relay.EdgeOf[graph.ItemEdge](ctx, relay.List{Field: "Query.feed"}, note)
			return err
		},
		"another type": func(ctx context.Context) error {
			_, err := relay.Load[*graph.PostConnection](ctx, nil)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			edited(func(ctx context.Context) (*graph.NoteConnection, error) { return nil, misuse(ctx) }).
				direct(t).ask(t, `{ edited { pageSize } }`).refused(t, connection.Internal)
		})
	}
	bare := &server{Executor: newExecutor(testapp.NewSchema(&testapp.Resolver{}))}
	if r := bare.ask(t, `{ posts { pageSize } }`); len(r.Errors) != 1 || !strings.Contains(r.Errors[0].Message, "lacks Riffle's extension") {
		t.Errorf("with no extension: %v", r.Errors)
	}
}

func TestAStandaloneSchemaRefusesWhatItCannotRun(t *testing.T) {
	s := setup{}.standalone(t)
	s.AroundFields(func(context.Context, graphql.Resolver) (any, error) { return nil, errors.New("forbidden") })
	s.ask(t, `{ posts { totalCount } }`).refused(t, connection.Internal)

	c, err := catalog.Load([]catalog.File{{Name: "s", Text: `directive @auth on FIELD_DEFINITION
		type Query { vaults: VaultConnection @paginate @auth }
		type Vault @rows(source: "main", table: "vaults") { code: String! }`}}, catalog.Options{Application: true})
	check(t, err)
	_, config := setup{}.start(t)
	if _, err := relay.NewSchema(t.Context(), c, config); err == nil || !strings.Contains(err.Error(), "Query.vaults") {
		t.Errorf("a schema with @auth gives %v", err)
	}
}

// dashed is an application's own encoding, such as Post-7.
type dashed struct{}

func (dashed) Encode(id globalid.ID) string { return id.Type + "-" + id.Key[0].String() }

func (dashed) Decode(text string) (globalid.ID, error) {
	name, key, ok := strings.Cut(text, "-")
	if !ok {
		return globalid.ID{}, errors.New("no dash")
	}
	return globalid.ID{Type: name, Key: []connection.Value{connection.TextValue(key)}}, nil
}

func TestAnApplicationsOwnIDs(t *testing.T) {
	setup{config: relay.Config{IDs: dashed{}}}.each(t, ways, func(t *testing.T, s *server) {
		s.ask(t, `{ node(id: "Post-7") { id } post(id: "Post-x") { id } feed(first: 1, by: "Author-2") { nodes { id } } old: node(id: "UG9zdDo3") { id } }`).
			is(t, `{"node": {"id": "Post-7"}, "post": null, "feed": {"nodes": [{"id": "Post-58"}]}, "old": null}`, "old BAD_USER_INPUT")
	})
}
