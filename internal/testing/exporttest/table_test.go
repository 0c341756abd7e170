package exporttest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// Whole replies must be equal, cursors included, so a walk can pass from either server to the other.
func TestAReadModelAnswersAsTheLiveMergeDoes(t *testing.T) {
	for _, restricted := range []bool{false, true} {
		t.Run(fmt.Sprint("restricted=", restricted), func(t *testing.T) {
			s := newShop(t, 40)
			if restricted {
				s.restrict()
			}
			s.export("--into", "shop.feed", "--unrestricted")
			live, pointed, rng := s.serve(false), s.serve(true), testkit.Rand(t, 2)
			for range 60 {
				claims := object{"sub": pick[any](rng, 1, "2", []any{1, 3}, "nobody")}
				list := object{
					"orderBy": object{"field": pick(rng, "CREATED_AT", "SCORE"), "direction": pick(rng, "ASC", "DESC")}, "pinned": rng.IntN(4) == 0,
					"filter": pick(rng, nil, nil, object{"since": "2024-01-01T01:00:00Z"}, object{"types": []any{"Order", "Dispute"}}, object{"types": []any{"Refund"}},
						object{"score": 1}, object{"tags": []any{`b, "c" \`}}, object{"noNote": true}, object{"id": "T3JkZXJAZXU6Mw"}, object{"types": []any{}},
						object{"note": "PLA"}, object{"not": object{"noNote": true}}, object{"customer": "Q3VzdG9tZXI6Mg"},
						object{"or": []any{object{"score": 1}, object{"types": []any{"Refund"}}}},
						object{"not": object{"or": []any{object{"score": 0}, object{"note": "line"}, object{"id": "T3JkZXJAZXU6Mw"}}}}),
				}
				list["first"] = 100
				cursors := []any{nil}
				for _, e := range live.page(list, claims).Edges {
					cursors = append(cursors, e.Cursor)
				}
				for range 4 {
					list["first"], list["last"], list["before"], list["seek"] = nil, nil, nil, nil
					list[pick(rng, "first", "last")], list["after"], list["skip"] = rng.IntN(30), pick(rng, cursors...), pick(rng, 0, 0, 3)
					switch rng.IntN(4) {
					case 0:
						list["before"] = pick(rng, cursors...)
					case 1:
						list["after"], list["seek"] = nil, map[any]string{"SCORE": "1", "CREATED_AT": "2024-01-01T01:00:00Z"}[list["orderBy"].(object)["field"]]
					}
					want := live.ask(pageQuery, list, claims)
					if same(t, fmt.Sprint(list, claims), want, pointed.ask(pageQuery, list, claims)); strings.Contains(want, `"errors"`) {
						t.Fatal(want)
					}
				}
			}
			const nested = `{ customers { nodes { activity(last: 7) { totalCount edges { cursor node { id } } } } } }`
			for _, claims := range []object{{"sub": 2}, nil} {
				same(t, "nested", live.ask(nested, nil, claims), pointed.ask(nested, nil, claims))
			}
		})
	}
}

func TestCursorsOfAnOutageAndOfAPinnedWalkOutliveTheSwitch(t *testing.T) {
	s := newShop(t, 40)
	sources := s.sources()
	sources["billing"] = down{sources["billing"].(*sqlite.Source)}
	degraded, err := s.tryServe(s.schema(false), sources)
	must(t, err)
	live := s.serve(false)
	lagging := degraded.page(object{"first": 100, "allowPartial": true}, nil).PageInfo.EndCursor
	pinned := live.page(object{"first": 5, "pinned": true}, nil).PageInfo.EndCursor
	s.db.Exec(t, "INSERT INTO orders_eu (id, created_at) VALUES (41, '2024-01-01Z')")
	s.export("--into", "shop.feed")
	pointed := s.serve(true)
	for rows, variables := range map[int]func() object{
		60:  func() object { return object{"first": 7, "after": lagging} },
		155: func() object { return object{"first": 7, "after": pinned, "pinned": true} },
	} {
		got := pointed.walk(variables(), nil)
		same(t, "the rest of the walk", live.walk(variables(), nil), got)
		same(t, "its length", rows, len(got))
	}
}

func TestAPageIsOneIndexScan(t *testing.T) {
	s := newShop(t, 2000)
	s.restricted = true
	schema := strings.Replace(s.schema(true), "@restrict(public: true)", `@restrict(field: "customerId", claim: "sub")`, 1)
	s.write("schema.graphqls", schema)
	s.db.Exec(t, "CREATE INDEX ON disputes (customer_id, created_at, bank, reference)")
	s.export("--into", "shop.feed", "--unrestricted")
	log, sources := s.db.LogStatements(t), s.sources()
	sources["billing"] = down{sources["billing"].(*sqlite.Source)}
	pointed, err := s.tryServe(schema, sources)
	must(t, err)
	claims := object{"sub": 2}
	after := pointed.page(object{"first": 100}, claims).PageInfo.EndCursor
	log.Take(t)
	pointed.ask(`query($after: String) { activity(first: 50, after: $after) { edges { cursor node { id } } pageInfo { hasNextPage } } }`, object{"after": after}, claims)
	statements := log.Take(t)
	if len(statements) != 2 || strings.Contains(statements[1], "FROM") { // the page, and a check that its table has not changed
		t.Fatalf("statements: %q", statements)
	}
	plan := s.value("EXPLAIN (ANALYZE, FORMAT JSON) " + strings.NewReplacer(
		"$1", "2", "$2", "'2024-01-03Z'", "$3", "'Order'", "$4", "'eu'", "$5", `'\x12'`).Replace(statements[0]))
	if strings.Count(plan, `"Node Type"`) != 2 || !strings.Contains(plan, `"Index Scan"`) || strings.Count(plan, `"Actual Rows": 51`) != 2 || strings.Contains(plan, `"Filter"`) {
		t.Errorf("%s\n%s", statements[0], plan)
	}
}

func TestAWalkDuringRebuildsSeesEveryRowOnce(t *testing.T) {
	s := newShop(t, 100)
	s.export("--into", "shop.feed")
	s.db.Exec(t, "GRANT SELECT ON feed TO PUBLIC")
	want, pointed := s.serve(false).walk(object{"first": 100}, nil), s.serve(true)
	rebuilt := make(chan string, 1)
	go func() {
		failures := ""
		for range 4 {
			if status, _, log := s.try("--into", "shop.feed"); status != 0 {
				failures += log
			}
		}
		rebuilt <- failures
	}()
	// Walks follow one another without a pause, so the swaps fall inside them.
	for crossed := false; !t.Failed(); {
		table := s.value("SELECT 'feed'::regclass::oid")
		same(t, "a walk", want, pointed.walk(object{"first": 9}, nil))
		if crossed = crossed || table != s.value("SELECT 'feed'::regclass::oid"); len(rebuilt) > 0 {
			same(t, "a walk crossed a swap", true, crossed)
			break
		}
	}
	same(t, "failures", "", <-rebuilt)
	same(t, "the grant", "true", s.value("SELECT has_table_privilege('public', 'feed', 'SELECT')::text"))
}

func TestARowThatMovesDuringABuildIsKeptOnce(t *testing.T) {
	s := newShop(t, 1000)
	s.export("--into", "shop.feed")
	s.db.Exec(t, `CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			UPDATE orders_eu SET created_at = '2024-01-01 01:00Z' WHERE id = 1000 AND NEW.batch = 1; RETURN NEW; END $$;
		CREATE TRIGGER meddle AFTER INSERT ON riffle_batches FOR EACH ROW EXECUTE FUNCTION meddle()`)
	s.export("--into", "shop.feed", "--batch-size", "20")
	same(t, "rows read", 4001, s.count("SELECT sum((record->>'count')::int) FROM riffle_batches"))
	same(t, "rows kept", 4000, s.count("SELECT count(*) FROM feed"))
}

func TestFollowing(t *testing.T) {
	s := newShop(t, 10)
	slow, err := s.db.SQL.BeginTx(t.Context(), nil)
	must(t, err)
	_, err = slow.Exec("INSERT INTO orders_eu (id, created_at) VALUES (11, '2024-02-01Z')")
	must(t, err)
	s.db.Exec(t, "INSERT INTO orders_eu (id, created_at) VALUES (12, '2024-02-01Z')")

	follow := []string{"--into", "shop.feed", "--follow", "--interval", "10ms", "--window", "1h"}
	p := s.start(nil, follow...)
	reach := func(rows int) {
		t.Helper()
		if !p.await(func() bool { return s.count("SELECT count(*) FROM feed") == rows }) {
			t.Fatalf("before there were %d rows, it said: %s", rows, &p.log)
		}
	}
	reach(41)
	s.fails("another export is following", follow...)
	s.billing.Exec(t, "INSERT INTO refunds VALUES (-99, 11, '2023-01-01T00:00:00Z', 1, 1, 1, 1)")
	reach(42)
	must(t, slow.Commit()) // below the marks of the build, and of every round
	reach(43)

	// A rebuild beside it takes in a delete.
	s.db.Exec(t, "DELETE FROM orders_us WHERE id = 1")
	s.export("--into", "shop.feed")
	s.db.Exec(t, "INSERT INTO orders_us (id, created_at) VALUES (20, '2024-02-01Z'), (21, '2024-02-01Z')")
	reach(44)
	must(t, p.Process.Signal(syscall.SIGTERM))
	same(t, "the status", 0, p.status())

	// What is added during a rebuild is in the new table when it is swapped in.
	s.db.Exec(t, `CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO orders_us (id, created_at) VALUES (22, '2024-03-01Z'); RETURN NEW; END $$;
		CREATE TRIGGER meddle AFTER INSERT ON riffle_batches FOR EACH ROW EXECUTE FUNCTION meddle()`)
	s.export("--into", "shop.feed")
	same(t, "rows at the swap", 45, s.count("SELECT count(*) FROM feed"))
	same(t, "the feed", s.serve(false).walk(object{"first": 100}, nil), s.serve(true).walk(object{"first": 100}, nil))

	s.write("schema.graphqls", strings.Replace(s.schema(true), `, pin: "serial"`, "", 1))
	s.fails("following needs a field that only grows", follow...)
}

func TestWhatAReadModelCannotServeIsRefused(t *testing.T) {
	s := newShop(t, 1)
	refused := func(schema, want string) {
		t.Helper()
		if _, err := s.tryServe(schema, s.sources()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	edited := func(pointed bool, old, replacement string) string {
		return strings.Replace(s.schema(pointed), old, replacement, 1)
	}
	refused(s.schema(true), "build it with: riffle export Query.activity --into shop.feed")
	s.export("--into", "shop.feed")
	refused(edited(true, "note: String", `note: String @column(name: "state")`), `needs: Order puts "state" in "note"; rebuild it`)
	refused(edited(true, "NOT withdrawn", "true"), "built from another schema")
	refused(edited(true, "score NULLS FIRST", "serial"), "no index of it serves")
	refused(edited(true, "shop.feed", "shop.customers"), "is not one")
	refused(edited(true, "shop.feed", "feed"), "give a source and a table")

	s.db.Exec(t, "ALTER TABLE disputes ALTER bank TYPE text COLLATE \"und-x-icu\"")
	s.write("schema.graphqls", edited(true, "partial: true", ""))
	s.fails(`a read model cannot order "bank"`, "--into", "shop.feed")
	s.db.Exec(t, "ALTER TABLE disputes ALTER bank TYPE text COLLATE \"C\"")

	s.billing.Exec(t, "UPDATE refunds SET issued_at = '2024-01-01T00:00:00.123456789Z'")
	s.fails("finer than a microsecond", "--into", "shop.feed")

	s.restricted = true
	refused(edited(true, "@restrict(public: true)", `@restrict(where: "customer_id = :sub")`), "Dispute has @restrict(where)")
	s.write("schema.graphqls", edited(false, "@restrict(public: true)", `@restrict(where: "customer_id = :sub")`))
	s.fails("Dispute has @restrict(where)", "--into", "shop.feed", "--unrestricted")
}

// The layout in testdata is of a format that is published: servers read tables that older versions built.
func TestTheReadModelFormat(t *testing.T) {
	s := newShop(t, 1)
	s.export("--into", "shop.feed")
	got := ""
	for _, query := range []string{
		"SELECT obj_description('feed'::regclass)",
		`SELECT string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN 'NOT NULL' END), E'\n' ORDER BY attnum)
				FROM pg_attribute WHERE attrelid = 'feed'::regclass AND attnum > 0`,
		`SELECT string_agg(split_part(indexdef, 'USING ', 2), E'\n' ORDER BY split_part(indexdef, 'USING ', 2)) FROM pg_indexes WHERE tablename = 'feed'`,
		`SELECT string_agg(t::text, E'\n' ORDER BY ctid) FROM feed t`,
		`SELECT string_agg(t::text, E'\n') FROM riffle_batches t`,
	} {
		got += s.value(query) + "\n\n"
	}
	same(t, "the layout", read(t, "testdata/format1.table"), got)
}
