package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/server/config"
	"github.com/riffle-graphql/riffle/internal/server/documents"
)

// Files are polled. Unlike the system's notifications, that also works for an editor that saves by renaming, a
// mounted folder, and Kubernetes's swap of a symbolic link.
const filePeriod = 200 * time.Millisecond

// watcher notices when the schema's files or the allow-list have changed, or the tables of an inferred schema.
type watcher struct {
	config *config.Config
	// inferredFrom holds the sources whose tables matter. It is empty if the schema is in files.
	inferredFrom sources

	// loaded is how the files stood when they were last loaded, and seen how they stood at the last look.
	loaded, seen string
	tables       [sha256.Size]byte
	// Looks at the tables, and retries of a load that failed, both cost the databases work.
	looks, retries spacing
}

// newWatcher returns nil without --watch. Call it before the first load, so that no change falls between the two.
func newWatcher(ctx context.Context, c *config.Config, opened sources) *watcher {
	if !c.Watch {
		return nil
	}
	w := &watcher{config: c}
	if len(c.Schema) == 0 {
		w.inferredFrom = opened
	}
	w.loaded = w.files()
	w.seen = w.loaded
	w.tablesChanged(ctx)
	return w
}

// changed reports each change once. It waits until the files have stood still from one call to the next, since an
// editor may empty a file before it writes it.
func (w *watcher) changed(ctx context.Context) bool {
	before := w.seen
	w.seen = w.files()
	if w.seen == before && w.seen != w.loaded {
		w.loaded = w.seen
		return true
	}
	return w.looks.isDue() && w.tablesChanged(ctx)
}

// files lists the name, size and time of each file. A pattern that matches none is left for the load to report.
func (w *watcher) files() string {
	var paths []string
	for _, pattern := range w.config.Schema {
		found, _ := schemaFiles(pattern)
		paths = append(paths, found...)
	}
	for _, root := range w.config.HTTP.Operations {
		found, _ := documents.OperationFiles(root)
		paths = append(paths, found...)
	}
	var list strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&list, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return list.String()
}

// tablesChanged reports false while a source cannot list its tables.
func (w *watcher) tablesChanged(ctx context.Context) (changed bool) {
	w.looks.do(func() {
		ctx, cancel := context.WithTimeout(ctx, describeTimeout)
		defer cancel()
		all := map[string][]*connection.Table{}
		for name, source := range w.inferredFrom {
			if describer, ok := source.(connection.Describer); ok {
				tables, err := describer.Tables(ctx)
				if err != nil {
					return
				}
				all[name] = tables
			}
		}
		if text, err := json.Marshal(all); err == nil {
			digest := sha256.Sum256(text)
			changed, w.tables = digest != w.tables, digest
		}
	})
	return changed
}

// spacing keeps the runs of some work at least a second apart, and to a tenth of the time.
type spacing struct{ next time.Time }

func (p *spacing) isDue() bool { return !time.Now().Before(p.next) }

func (p *spacing) do(work func()) {
	start := time.Now()
	work()
	p.next = time.Now().Add(max(time.Second, 9*time.Since(start)))
}
