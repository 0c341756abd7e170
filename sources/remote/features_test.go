package remote

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/compose"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

const plainDescription = `{"version": 1, "maxReads": 100, "maxRows": 50000}`

var word = connection.Column{Name: "word", Kind: connection.Text}

// words has a row for each word, with IDs from 0, and then a row with NULL.
func words(all ...string) memory.Table {
	t := memory.Table{Name: "words", PrimaryKey: []string{"id"}}
	t.Columns = []connection.ColumnInfo{{Name: "id", Kind: connection.Int}, {Name: "word", Kind: connection.Text, Nullable: true}}
	for i, w := range all {
		t.Rows = append(t.Rows, []connection.Value{connection.IntValue(int64(i)), connection.TextValue(w)})
	}
	t.Rows = append(t.Rows, []connection.Value{connection.IntValue(int64(len(all))), {}})
	return t
}

// ids returns the IDs of the words that pass a filter, and then their count.
func ids(t *testing.T, source connection.Source, filter connection.Predicate) string {
	t.Helper()
	q := &connection.Query{Table: "words", Order: []connection.Key{{Column: id}}}
	predicate.NarrowQuery(q, filter)
	// The count goes alone, since it has no rows that could betray a filter that was ignored.
	counts, err := source.Fetch(t.Context(), []connection.Read{{Query: q, Limit: 10, CountOnly: true}})
	if err != nil {
		t.Fatal(err)
	}
	answers, err := source.Fetch(t.Context(), []connection.Read{{Query: q, Limit: 10}})
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(answers[0].Cells, counts[0].Len)
}

// careless is a service from before features. It ignores the members and the ops that it does not know.
func careless(service http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message request
		if json.NewDecoder(r.Body).Decode(&message) == nil {
			message.Features = nil
			for i := range message.Reads {
				read := &message.Reads[i]
				read.Where = slices.DeleteFunc(read.Where, func(c wireCondition) bool { return c.Operands != nil || c.Op == connection.Substring })
			}
			r.Body = io.NopCloser(bytes.NewReader(marshal(message)))
		}
		service.ServeHTTP(w, r)
	})
}

var notAnAnt = connection.Not{Operand: predicate.Test(word, connection.Substring, connection.TextValue("ANT"))}

func TestAServiceWithNoFeaturesIsSentNone(t *testing.T) {
	service := expose(sourcetest.Tables()...)
	source := serve(t, describing(plainDescription, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a request that was cancelled is cut short
		for _, unknown := range []string{"features", "operands", "SUBSTRING"} {
			if bytes.Contains(body, []byte(unknown)) {
				t.Errorf("it was sent %.200s", body)
			}
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		service.ServeHTTP(w, r)
	})))
	if err := sourcetest.Check(t.Context(), compose.Wrap(source), sourcetest.Through); err != nil {
		t.Fatal(err)
	}
}

func TestASourceDeclaresWhatItsServiceDoes(t *testing.T) {
	for want, services := range map[string][]http.Handler{
		"[filter substring]": {expose(words())},
		"[substring]":        {canned(`{"version": 1, "features": ["sql", "substring", "teleport"]}`)},
		"[]":                 {Handler(sourceFunc(nil)), canned(`{"version": 1}`), canned(`{"version": 1, "features": {"filter": true}}`)},
	} {
		for _, service := range services {
			source := serve(t, service)
			if err := source.Ping(t.Context()); err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprint(connection.CapabilitiesOf(source)); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func TestAFilterSurvivesDeploymentsOfItsService(t *testing.T) {
	table := words("ant", "bee", "Mantis")
	current := expose(table)
	hidden := struct{ connection.Source }{must(memory.New(table))}
	strict := Handler(hidden, Table{"words", []string{"id", "word"}})
	for name, old := range map[string]http.Handler{
		"one that refuses the filter":        strict,
		"one that ignores the filter":        describing(plainDescription, careless(current)),
		"one whose description is still new": careless(current),
	} {
		t.Run(name, func(t *testing.T) {
			var deployed atomic.Pointer[http.Handler]
			var posts atomic.Int64
			deployed.Store(new(http.NotFoundHandler()))
			source := serve(t, counting(&posts, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*deployed.Load()).ServeHTTP(w, r) })))
			if source.Ping(t.Context()) == nil {
				t.Fatal("the service should be down at start-up")
			}
			wrapped := compose.Wrap(source)
			for _, version := range []http.Handler{current, old} {
				deployed.Store(&version)
				if got := ids(t, wrapped, notAnAnt); got != "[1 3] 2" {
					t.Errorf("got %s", got)
				}
			}
			deployed.Store(&current)
			if err := source.Ping(t.Context()); err != nil {
				t.Fatal(err)
			}
			posts.Store(0)
			either := connection.Or{predicate.IsNull(word, true), predicate.Test(id, connection.Eq, connection.IntValue(0))}
			if got := ids(t, wrapped, either); got != "[0 3] 2" || posts.Load() != 2 || !connection.Can(source, connection.CanFilter) {
				t.Errorf("got %s in %d requests", got, posts.Load())
			}
		})
	}
}

func TestTenThousandLongKeysAreMoreThanOneRequest(t *testing.T) {
	key := func(n int) string { return fmt.Sprintf("%0120d", n) }
	among := predicate.Test(word, connection.In)
	for n := range 10_000 {
		among.Values = append(among.Values, connection.TextValue(key(n)))
	}
	service := expose(words(key(9999), key(10_000), key(0)))
	for _, service := range []http.Handler{service, describing(plainDescription, service)} {
		source := compose.Wrap(serve(t, service))
		if got := ids(t, source, among); got != "[0 2] 2" {
			t.Errorf("IN gave %s", got)
		}
		if got := ids(t, source, connection.Not{Operand: among}); got != "[1 3] 2" {
			t.Errorf("NOT IN gave %s", got)
		}
	}
}

// eachCondition changes the conditions of a read, at every depth.
func eachCondition(change func(*wireCondition)) func(*wireRead) {
	var walk func([]wireCondition)
	walk = func(conditions []wireCondition) {
		for i := range conditions {
			walk(conditions[i].Operands)
			change(&conditions[i])
		}
	}
	return func(r *wireRead) { walk(r.Where) }
}

func TestProbeTriesTheFeaturesThatAreDeclared(t *testing.T) {
	sound := expose(words("ant", "Bee", "mantis", "50%"))
	notAsInSQL := eachCondition(func(c *wireCondition) {
		if c.Op == opNot && c.Operands[0].Column == "word" {
			c.Op, c.Column, c.Values, c.Operands = connection.Ne, "word", c.Operands[0].Values, nil
		}
	})
	onlyAtTheStart := eachCondition(func(c *wireCondition) {
		if c.Op == connection.Substring {
			c.Op = connection.Prefix
		}
	})
	for _, c := range []struct {
		service http.Handler
		topics  string
	}{
		{sound, ""},
		{describing(plainDescription, careless(sound)), ""},
		{careless(sound), "filter substring"},
		{tamper(sound, notAsInSQL), "filter"},
		{tamper(sound, onlyAtTheStart), "substring"},
	} {
		faults := serve(t, c.service).Probe(t.Context(), &connection.Query{Table: "words", Order: []connection.Key{{Column: id}}, Columns: []connection.Column{word}})
		var topics []string
		for _, fault := range faults {
			topic, _, _ := strings.Cut(fault.Error(), ":")
			topics = append(topics, topic)
		}
		if strings.Join(topics, " ") != c.topics {
			t.Errorf("want the topics %q, got %v", c.topics, faults)
		}
	}
}

func TestHandlerRefusesBadTrees(t *testing.T) {
	const test = `{"column": "id", "op": "GT", "values": ["1"]}`
	service := expose(sourcetest.Tables()...)
	for _, c := range []struct{ features, where, message string }{
		{`[]`, `{"op": "NOT", "operands": [` + test + `]}`, "among the request's features"},
		{`["filter"]`, `{"column": "id", "op": "SUBSTRING", "values": ["1"]}`, "cannot use the op"},
		{`["exists"]`, test, "does not have"},
		{`["filter"]`, `{"op": "OR", "operands": []}`, "one or more operands"},
		{`["filter"]`, `{"op": "NOT", "operands": [` + test + `,` + test + `]}`, "NOT takes one"},
		{`["filter"]`, `{"op": "NOT", "operands": [{"column": "name", "op": "EQ", "values": ["a"]}]}`, "among the columns"},
		{`["filter"]`, strings.Repeat(`{"op": "NOT", "operands": [`, 32) + test + strings.Repeat(`]}`, 32), "32 deep"},
		{`["filter"]`, `{"op": "OR", "operands": [` + strings.Repeat(test+",", 2000) + test + `]}`, "2000 parts"},
	} {
		body := strings.NewReplacer(test, c.where, `"reads"`, `"features": `+c.features+`, "reads"`).Replace(soundRequest)
		if reply := post(service, body); reply.Code != http.StatusBadRequest || !strings.Contains(reply.Body.String(), c.message) {
			t.Errorf("%.60s: %d %s", c.where, reply.Code, reply.Body)
		}
	}
	if reply := post(service, soundRequest); reply.Code != http.StatusOK || strings.Contains(reply.Body.String(), "features") {
		t.Errorf("a request with no features got %d %s", reply.Code, reply.Body)
	}
}
