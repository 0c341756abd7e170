package remote

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
)

func ignoreOrder(r *wireRead)  { r.Order = []wireKey{{Column: "kind"}}; withKind(r) }
func ignoreBounds(r *wireRead) { r.After, r.Before = nil, nil }

func withKind(r *wireRead) {
	if c := describeColumn(kind); !slices.Contains(r.Columns, c) {
		r.Columns = append(r.Columns, c)
	}
}

func eachBound(change func(*wireBound)) func(*wireRead) {
	return func(r *wireRead) {
		for _, b := range []*wireBound{r.After, r.Before} {
			if b != nil {
				change(b)
			}
		}
	}
}

// twoPages pages through the odd rows of a service, and returns the first error.
func twoPages(t *testing.T, source *Source, want connection.Want) error {
	list := must(connection.NewListing("feed", []string{"ts"}, []connection.Part{{Type: "Event", SourceName: "billing", Source: source, Query: byTime}}))
	r := &connection.Request{
		Limits: connection.Limits{DefaultSize: 4, CountCap: 100}, Want: want,
		Keys:   must(connection.NewKeys([]string{strings.Repeat("k", 32)}, 0)),
		Narrow: []connection.Narrowing{{Where: []connection.Condition{{Column: kind, Op: connection.Eq, Values: []connection.Value{connection.IntValue(1)}}}}},
	}
	page := list.Pages(t.Context(), r)[0]
	if len(page.Edges) == 0 {
		return page.Err
	}
	r.After = string(must(page.AppendCursor(nil, len(page.Edges)-1)))
	return list.Pages(t.Context(), r)[0].Err
}

func TestFaultyServicesFailThePageByName(t *testing.T) {
	sound, rows, count := events(30), connection.Want{Rows: true}, connection.Want{Count: true}
	if err := twoPages(t, serve(t, sound), connection.Want{Rows: true, Count: true}); err != nil {
		t.Fatal(err)
	}
	replying := func(service http.HandlerFunc) http.Handler { return describing(`{"version": 1}`, service) }
	row := func(row string) http.Handler { return replying(canned(`{"results": [{"rows": [` + row + `]}]}`)) }
	for name, c := range map[string]struct {
		service http.Handler
		want    connection.Want
		message string
	}{
		"ignores the order":        {tamper(sound, ignoreOrder), rows, "out of order"},
		"ignores the bounds":       {tamper(sound, ignoreBounds), rows, "outside the bounds"},
		"repeats the bound's row":  {tamper(sound, eachBound(func(b *wireBound) { b.Inclusive = true })), rows, "outside the bounds"},
		"ignores a count's bounds": {describing(`{"version": 1, "maxRows": 4}`, tamper(sound, ignoreBounds)), count, "outside the bounds"},
		"ignores the limit":        {tamper(sound, func(r *wireRead) { r.Limit++ }), rows, "more rows than the limit"},
		"ignores a condition":      {tamper(sound, func(r *wireRead) { r.Where = nil }), rows, "fails the condition EQ"},
		"counts too far":           {replying(canned(`{"results": [{"count": 102}]}`)), count, "counted 102"},
		"counts unasked":           {replying(canned(`{"results": [{"count": 1}]}`)), rows, `needs an array "rows"`},
		"sends a page":             {replying(canned(`<html>private</html>`)), rows, "not a JSON object"},
		"stops halfway":            {replying(canned(`{"results": [{"rows": [`)), rows, "not a JSON object"},
		"sends no result":          {replying(canned(`{"results": []}`)), rows, "one result for each"},
		"sends null rows":          {replying(canned(`{"results": [{"rows": null}]}`)), rows, `needs an array "rows"`},
		"sends Latin-1":            {row("{\"name\": \"\xe9\"}"), rows, "UTF-8"},
		"sends arrays":             {row(`[1, 2]`), rows, "a row is not"},
		"leaves out a column":      {row(`{"kind": 1, "id": 1}`), rows, `lacks the column "ts"`},
		"leaves out the zone":      {row(`{"kind": 1, "id": 1, "ts": "2024-05-01T10:00:00"}`), rows, `column "ts" must be`},
		"rounds a key":             {row(`{"kind": 1, "id": 9007199254740992, "ts": null}`), rows, `column "id" must be`},
		"has finer times than it says": {
			describing(`{"version": 1, "timeDigits": 3}`, row(`{"kind": 1, "id": 1, "ts": "2024-05-01T10:00:00.0001Z"}`)), rows, "timeDigits",
		},
		"never stops": {replying(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			var err error
			for packed := gzip.NewWriter(w); err == nil; err = packed.Flush() {
				fmt.Fprint(packed, strings.Repeat(" ", 1<<12))
			}
		}), rows, "over the limit of 65536 bytes"},
		"fails": {replying(func(w http.ResponseWriter, _ *http.Request) {
			respond(w, http.StatusInternalServerError, wireError{"private"})
		}), rows, "is unavailable"},
	} {
		t.Run(name, func(t *testing.T) {
			err := twoPages(t, open(t, listen(t, c.service), Options{MaxReplyBytes: 1 << 16}), c.want)
			e, ok := errors.AsType[*connection.Error](err)
			if !ok || e.Code != connection.SourceUnavailable || !slices.Equal(e.Sources, []string{"billing"}) ||
				!strings.Contains(e.Message, c.message) || strings.Contains(e.Message, "private") {
				t.Errorf("got %v, want %q from billing", err, c.message)
			}
		})
	}
}

func probe(t *testing.T, service http.Handler) []error {
	q := *byTime
	q.Match = []connection.Column{kind}
	return serve(t, service).Probe(t.Context(), &q)
}

func TestProbePassesSoundServices(t *testing.T) {
	for _, service := range []http.Handler{events(30), events(150), describing(`{"version": 1, "maxRows": 20, "timeDigits": 0}`, events(30))} {
		if faults := probe(t, service); len(faults) > 0 {
			t.Error(faults)
		}
	}
}

func TestProbeNamesEachFault(t *testing.T) {
	for _, c := range []struct {
		topic  string
		rows   int
		change func(*wireRead)
	}{
		{"reply", 30, func(r *wireRead) { r.Table = "lost" }},
		{"order", 30, func(r *wireRead) { r.Order[0].Descending = true }},
		{"direction", 30, func(r *wireRead) { r.Order[0].Descending = false }},
		{"ties", 30, func(r *wireRead) { r.Order[1].Descending = !r.Order[1].Descending }},
		{"ties", 30, eachBound(func(b *wireBound) { b.Values = b.Values[:1] })},
		{"exclusive bounds", 30, eachBound(func(b *wireBound) { b.Inclusive = true })},
		{"exclusive bounds", 30, func(r *wireRead) { r.Before = nil }},
		{"inclusive bounds", 30, eachBound(func(b *wireBound) { b.Inclusive = false })},
		{"short bounds", 30, eachBound(func(b *wireBound) { b.Values = append(b.Values, json.RawMessage("0"))[:2] })},
		{"precision", 30, eachBound(func(b *wireBound) { b.Values[0] = slices.Concat(b.Values[0][:24], []byte(`Z"`)) })},
		{"precision", 30, eachBound(func(b *wireBound) {
			if len(b.Values) > 1 {
				b.Values[1] = marshal(strconv.FormatFloat(must(strconv.ParseFloat(strings.Trim(string(b.Values[1]), `"`), 64)), 'f', 0, 64))
			}
		})},
		{"limits", 30, func(r *wireRead) { r.Limit = max(r.Limit, 20) }},
		{"limits", 250, func(r *wireRead) { r.Limit = min(r.Limit, 200) }},
		{"limits", 30, func(r *wireRead) { r.Limit = min(r.Limit, 20) }},
		{"counts", 30, func(r *wireRead) {
			if r.CountOnly {
				r.Before = nil
			}
		}},
		{"conditions", 30, func(r *wireRead) { r.Where = nil }},
	} {
		faults := probe(t, tamper(events(c.rows), c.change))
		if !slices.ContainsFunc(faults, func(err error) bool {
			return strings.HasPrefix(err.Error(), c.topic+": ") && !errors.Is(err, ErrInconclusive)
		}) {
			t.Errorf("want a fault of %s, got %v", c.topic, faults)
		}
	}
}

func TestProbeBlamesNoServiceForItsData(t *testing.T) {
	var posts atomic.Int64
	tables := []http.Handler{events(10), events(20), events(30), events(40), events(50)}
	changing := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { tables[posts.Load()%5].ServeHTTP(w, r) })
	for _, service := range []http.Handler{events(0), events(2), counting(&posts, changing)} {
		faults := probe(t, service)
		if len(faults) == 0 || slices.ContainsFunc(faults, func(err error) bool { return !errors.Is(err, ErrInconclusive) }) {
			t.Errorf("want only inconclusive results, got %v", faults)
		}
	}
}
