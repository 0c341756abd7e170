package livetest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
)

func TestUnderRowSecurityOnlyEqualCallersShare(t *testing.T) {
	c := newChat(t, "postgres")
	c.main.Exec(t, fmt.Sprintf(`CREATE ROLE %[1]s_reader; GRANT SELECT ON authors, rooms, messages TO %[1]s_reader;
		ALTER TABLE authors ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON authors USING (name = current_setting('app.user', true))`, c.main.Name))
	settings := filepath.Join(t.TempDir(), "riffle.yml")
	text := fmt.Sprintf("sources:\n  main:\n    url: %s\n    session:\n      role: %s_reader\n      app.user: {claim: sub}\n", c.main.URL, c.main.Name)
	systemtest.Must(t, os.WriteFile(settings, []byte(text), 0o600))
	delete(c.options.Sources, "main")
	c.serve(t, "--config", settings, "--schema", "schema.graphqls")

	var streams []Stream
	for i := range 4 {
		streams = append(streams, c.subscribe(t, OverEvents, ask([]string{"one", "two"}[i%2], authors)))
		expect(t, streams[i], fmt.Sprintf("reset [%d] +[] ~[] -[]", 1+i%2))
	}
	c.awaitMetric(t, "riffle_live_pages", 2)
	c.awaitPolls(t)
	c.main.Exec(t, "INSERT INTO authors VALUES (3, 'one'), (4, 'two')")
	for i, s := range streams {
		expect(t, s, fmt.Sprintf("[%d %d] +[] ~[] -[]", 1+i%2, 3+i%2))
	}
}
