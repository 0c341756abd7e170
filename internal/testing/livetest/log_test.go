package livetest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/riffle-graphql/riffle/internal/cli"
	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// script returns what riffle triggers prints for a source.
func (c *chat) script(t *testing.T, source string, flags ...string) string {
	schema := filepath.Join(t.TempDir(), "schema.graphqls")
	systemtest.Must(t, os.WriteFile(schema, []byte(c.options.Schema), 0o600))
	var script, log bytes.Buffer
	args := []string{"riffle", "triggers", source, "--schema", schema, "--source", source + "=" + c.options.Sources[source]}
	if cli.Run(t.Context(), append(args, flags...), &script, &log) != 0 {
		t.Fatal(&log)
	}
	return script.String()
}

// logged installs the triggers, and leaves the pages that they cover nothing else to rely on.
func (c *chat) logged(t *testing.T) *chat {
	c.main.Script(t, c.script(t, "main"))
	c.other.Script(t, c.script(t, "other"))
	c.options.Flags = append(c.options.Flags, "--live-recheck", "24h")
	return c
}

func TestTheLogAloneKeepsPagesCurrent(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			c := newChat(t, engine).logged(t).serve(t, "--live-interval", "24h")
			c.main.Exec(t, insert(1, 2, 3))
			room := c.subscribe(t, OverEvents, ask("a", fmt.Sprintf("roomMessages(room: %q, last: 2) %s", idOf("Room", 1), selection)))
			counted := c.subscribe(t, OverEvents, ask("a", "messages(last: 1) { order page { totalCount } }"))
			expect(t, room, "reset [2 3] +[2 3] ~[] -[]")
			receive(t, counted)
			c.main.Exec(t, "DELETE FROM messages WHERE id = 1")
			expect(t, counted, "[3] +[] ~[] -[]")
			for _, step := range [][2]string{
				{insert(4), "[3 4] +[4] ~[] -[]"},
				{"UPDATE authors SET name = 'new'", "[3 4] +[] ~[3 4] -[]"},
				{"UPDATE messages SET owner = 'b' WHERE id = 4", "[2 3] +[2] ~[] -[4]"},
				{"UPDATE messages SET owner = 'a' WHERE id = 4", "[3 4] +[4] ~[] -[]"},
				{"UPDATE rooms SET banned = 'a'", "null"},
			} {
				c.main.Exec(t, step[0])
				expect(t, room, step[1])
			}
		})
	}
}

func TestAChangeWakesOnlyThePagesThatItConcerns(t *testing.T) {
	const rooms, writes = 20, 10
	c := newChat(t, "sqlite").logged(t).serve(t, "--live-interval", "24h")
	var streams []Stream
	for room := range rooms {
		streams = append(streams, c.subscribe(t, OverEvents, ask("a", fmt.Sprintf("messages(room: %d, last: 1) %s", room, selection))))
		receive(t, streams[room])
	}
	// All pages are read when the server starts on the log, and when a busy machine makes it late.
	id := 0
	systemtest.Eventually(t, "each write costs a read or two", func() bool {
		before := c.Metric(t, "riffle_live_reads_total")
		for range writes {
			id++
			c.main.Exec(t, insert(id))
			expect(t, streams[1], fmt.Sprintf("[%d] +[%[1]d] ~[] -[]", id))
		}
		return c.Metric(t, "riffle_live_reads_total")-before <= 2*writes
	})
}

func TestPagesGoBackToPollingWhenTheirTriggersGo(t *testing.T) {
	c := newChat(t, "postgres").logged(t).serve(t)
	s := c.subscribe(t, OverEvents, ask("a", "messages "+selection))
	receive(t, s)
	c.main.Exec(t, insert(1))
	expect(t, s, "[1] +[1] ~[] -[]")
	c.main.Exec(t, "ALTER TABLE messages DISABLE TRIGGER ALL")
	c.main.Exec(t, insert(2))
	expect(t, s, "[1 2] +[2] ~[] -[]")
	c.main.Script(t, c.script(t, "main", "--drop"))
	c.main.Exec(t, insert(3))
	expect(t, s, "[1 2 3] +[3] ~[] -[]")
}

func TestAPageThatAlsoReadsATableWithNoTriggersIsPolled(t *testing.T) {
	c := newChat(t, "postgres").logged(t)
	c.main.Exec(t, "DROP TRIGGER riffle_log_rows ON authors")
	s := c.serve(t).subscribe(t, OverEvents, ask("a", "messages "+selection))
	receive(t, s)
	c.main.Exec(t, insert(1))
	expect(t, s, "[1] +[1] ~[] -[]")
	for _, name := range []string{"x", "y", "z"} {
		c.main.Exec(t, "UPDATE authors SET name = $1", name)
		expect(t, s, "[1] +[] ~[1] -[]")
	}
}

func TestAMetricShowsALogThatIsNotPruned(t *testing.T) {
	c := newChat(t, "postgres").logged(t)
	c.main.Exec(t, "INSERT INTO riffle_log.changes SELECT 1, 1, '', NULL, 0 FROM generate_series(1, 10001)")
	receive(t, c.serve(t).subscribe(t, OverEvents, ask("a", "messages "+selection)))
	c.awaitMetric(t, "riffle_unpruned_change_logs", 1)
}
