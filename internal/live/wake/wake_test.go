package wake

import (
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/live/changelog"
)

func TestLargePagesArePolledOnceTheWatcherIsFull(t *testing.T) {
	id := connection.Column{Name: "id"}
	w := New(nil, nil, time.Hour, nil)
	w.tails["main"] = &tail{
		token:  1,
		tables: map[string]*table{"notes": {token: 2, key: []connection.Column{id}, shapes: map[token]*shape{}}},
		status: &changelog.Status{Tables: map[string]changelog.TableStatus{"notes": {Coverage: changelog.Whole}}},
		stop:   func() {}, // as if the log were being read
	}
	isPolled := func(p *live.Page, size int) bool {
		read := live.SourceRead{Source: "main", Rows: connection.Rows{Len: size}}
		read.Query = &connection.Query{Table: "notes", Order: []connection.Key{{Column: id}}}
		for i := range int64(size) {
			read.Rows.Cells = append(read.Rows.Cells, connection.IntValue(i))
		}
		poll := time.Now().Add(time.Second)
		return w.Watch(p, &live.Footprint{Began: time.Now(), Reads: []live.SourceRead{read}}, poll).Equal(poll)
	}
	w.tokens = maxTokens - 1100 // those of other pages
	first, second, small := new(live.Page), new(live.Page), new(live.Page)
	for range 2 {
		if isPolled(first, 1000) || !isPolled(second, 1000) || isPolled(small, 20) {
			t.Fatal("only the second large page should be polled")
		}
	}
	w.Forget(first)
	if isPolled(second, 900) {
		t.Error("a page that left made no room")
	}
}
