package connection_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

func criterion(name string, values ...connection.Value) connection.Criterion {
	return connection.Criterion{Name: name, Values: values}
}

func TestCursorsAreBoundToTheirQuery(t *testing.T) {
	w := dealt(2, 8)
	noon := func(spelling string) connection.Criterion {
		return criterion("since", must(connection.Parse(connection.Time, spelling)))
	}
	type query struct {
		name  string
		sort  []string
		parts []connection.Part
		*connection.Request
	}
	page := func(change func(*query), cursor string) connection.Page {
		q := query{"feed", []string{"a"}, w.parts(owner), ask(connection.Paging{After: cursor})}
		q.Parents, q.Viewer = []connection.Parent{{Equal: []connection.Value{integer(0)}}}, []connection.Criterion{criterion("tenant", integer(1))}
		q.Filter = []connection.Criterion{criterion("status", integer(1), integer(2)), noon("2024-05-01T12:00:00Z")}
		change(&q)
		return w.pages(must(connection.NewListing(q.name, q.sort, q.parts)), q.Request)[0]
	}
	turn := func(direction connection.Direction) func(*query) {
		return func(q *query) { q.parts[0].Query.Order[0].Direction = direction } // the parts share their keys
	}
	cursor := endCursor(page(func(*query) {}, ""))
	for name, c := range map[string]struct {
		change  func(*query)
		changed string
	}{
		"sizes and options": {func(q *query) { q.First, q.Seek, q.AllowPartial, q.Want.Count = new(3), integer(1), true, true }, ""},
		"source names":      {func(q *query) { q.parts[0].SourceName = "renamed" }, ""},
		"a new member": {func(q *query) {
			q.parts = append(q.parts, newWorld(w.order, place{typ: "Dispute", source: 2}).parts(owner)...)
		}, ""},
		"spellings": {func(q *query) {
			q.Filter = []connection.Criterion{
				noon("2024-05-01T14:00:00+02:00"), criterion("status", connection.FloatValue(2), must(connection.Parse(connection.Decimal, "1.00")), integer(2)),
			}
		}, ""},
		"field":           {func(q *query) { q.name = "other" }, "connection"},
		"parent":          {func(q *query) { q.Parents[0].Equal[0] = integer(1) }, "connection"},
		"parent's shard":  {func(q *query) { q.Parents[0].Shard = "eu" }, "connection"},
		"its member gone": {func(q *query) { q.parts[0].Type, q.parts[1].Type = "Sale", "Sale" }, "connection"},
		"sort key":        {func(q *query) { q.sort[0] = "b" }, "order"},
		"direction":       {turn(connection.Direction{Descending: true}), "order"},
		"NULL placement":  {turn(connection.Direction{NullsFirst: true}), "order"},
		"filter value":    {func(q *query) { q.Filter[1] = noon("2024-05-01T12:00:00.000000001Z") }, "filter"},
		"filter name":     {func(q *query) { q.Filter[0].Name = "state" }, "filter"},
		"an empty list":   {func(q *query) { q.Filter = append(q.Filter, criterion("kinds")) }, "filter"},
		"pinned":          {func(q *query) { q.Pinned = true }, "filter"},
		"claim":           {func(q *query) { q.Viewer[0].Values[0] = integer(2) }, "viewer"},
		"everything":      {func(q *query) { q.name, q.sort[0], q.Filter, q.Viewer = "other", "b", nil, nil }, "connection order filter viewer"},
	} {
		t.Run(name, func(t *testing.T) {
			p := page(c.change, cursor)
			if c.changed == "" {
				wantOutcome(t, p, outcome{Serials: []int{4, 5, 6}, Previous: true, Next: true})
			} else if e := wantError(t, p.Err, connection.CursorMismatch); strings.Join(e.Changed, " ") != c.changed || !strings.Contains(e.Message, "first page") {
				t.Errorf("%v changed: %v", e.Changed, e)
			}
		})
	}
}

func TestEveryEditOfACursorIsRefused(t *testing.T) {
	w := dealt(1, 5)
	cursor := endCursor(w.page(ask(connection.Paging{})))
	edits := []string{cursor + "A", cursor + "=", " " + cursor, "null", strings.Repeat("A", connection.MaxCursorLength+4)}
	for i := range cursor {
		edits = append(edits, cursor[:i]+cursor[i+1:], cursor[:max(i, 1)])
		for _, letter := range "AB_é" {
			edits = append(edits, cursor[:i]+string(letter)+cursor[i+1:])
		}
	}
	for _, edit := range slices.DeleteFunc(edits, func(edit string) bool { return edit == cursor }) {
		if e := wantError(t, w.page(ask(connection.Paging{Before: edit})).Err, connection.CursorInvalid); !strings.Contains(e.Message, `"before"`) {
			t.Fatalf("%v does not name the argument", e)
		}
	}
}

func pageWith(w *world, keys *connection.Keys, after string) connection.Page {
	r := ask(connection.Paging{After: after})
	r.Keys = keys
	return w.page(r)
}

func TestKeyRotation(t *testing.T) {
	w, next := dealt(1, 9), strings.Repeat("n", 32)
	var steps []*connection.Keys
	for _, secrets := range [][]string{{secret}, {secret, next}, {next, secret}, {next}} {
		steps = append(steps, must(connection.NewKeys(secrets, 0)))
	}
	second := outcome{Serials: []int{4, 5, 6}, Previous: true, Next: true}
	// While replicas roll over, those of neighbouring steps get each other's cursors.
	for i := range steps[1:] {
		wantOutcome(t, pageWith(w, steps[i], endCursor(pageWith(w, steps[i+1], ""))), second)
		wantOutcome(t, pageWith(w, steps[i+1], endCursor(pageWith(w, steps[i], ""))), second)
	}
	old := endCursor(pageWith(w, steps[0], ""))
	wantError(t, pageWith(w, steps[3], old).Err, connection.CursorInvalid)
	wantOutcome(t, pageWith(w, steps[3], endCursor(pageWith(w, steps[2], old))), outcome{Serials: []int{7, 8, 9}, Previous: true})
}

func TestNewKeysRefusesWeakSettings(t *testing.T) {
	for message, secrets := range map[string][]string{"need a secret": nil, "key 2 has 31 characters": {secret, strings.Repeat("é", 31)}} {
		if _, err := connection.NewKeys(secrets, 0); err == nil || !strings.Contains(err.Error(), message) || strings.Contains(err.Error(), "éé") {
			t.Errorf("got %v, want %q", err, message)
		}
	}
	if _, err := connection.NewKeys([]string{secret}, -time.Second); err == nil {
		t.Error("a negative lifetime passed")
	}
}

func TestCursorsLastFromOneToTwoLifetimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // the clock starts at midnight
		w, hourly := dealt(1, 9), must(connection.NewKeys([]string{secret}, time.Hour))
		lasting, cursor := endCursor(pageWith(w, keys, "")), endCursor(pageWith(w, hourly, ""))
		time.Sleep(time.Hour - time.Second)
		if late := endCursor(pageWith(w, hourly, "")); late != cursor {
			t.Errorf("within a step the cursor changed from %s to %s", cursor, late)
		}
		time.Sleep(time.Hour)
		renewed := endCursor(pageWith(w, hourly, cursor))
		time.Sleep(time.Second)
		wantError(t, pageWith(w, hourly, cursor).Err, connection.CursorExpired)
		wantError(t, pageWith(w, keys, cursor).Err, connection.CursorExpired)
		wantOutcome(t, pageWith(w, hourly, renewed), outcome{Serials: []int{7, 8, 9}, Previous: true})
		wantOutcome(t, pageWith(w, hourly, lasting), outcome{Serials: []int{4, 5, 6}, Previous: true, Next: true})
	})
}

func TestCursorLengths(t *testing.T) {
	w := shards(1)
	r := ask(connection.Paging{})
	r.Keys = must(connection.NewKeys([]string{secret}, time.Hour))
	cursorFor := func(v connection.Value) ([]byte, error) {
		p := w.list().PageOf(r, connection.Edge{Row: []connection.Value{v, connection.IntValue(-1 << 63)}})
		return p.AppendCursor(nil, 0)
	}
	for _, spelling := range []string{"0001-01-01T00:00:00Z", "2024-05-01T10:00:00.123456Z", "294276-12-31T23:59:59.999999999Z"} {
		if cursor := must(cursorFor(must(connection.Parse(connection.Time, spelling)))); len(cursor) > 80 {
			t.Errorf("%s takes %d characters", spelling, len(cursor))
		}
	}
	// The longest cursor that is issued is also accepted.
	var longest []byte
	for n := connection.MaxCursorLength/4*3 - 60; ; n++ {
		cursor, err := cursorFor(connection.TextValue(strings.Repeat("x", n)))
		if err != nil {
			wantError(t, err, connection.Internal)
			break
		}
		longest = cursor
	}
	if r.After = string(longest); len(longest) != connection.MaxCursorLength || w.page(r).Err != nil {
		t.Errorf("a cursor of %d characters gave %v", len(longest), w.page(r).Err)
	}
}
