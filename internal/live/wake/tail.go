package wake

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/live/changelog"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

const (
	// A log is read every readEvery, and its triggers are inspected every inspectEvery.
	readEvery    = 50 * time.Millisecond
	inspectEvery = 2 * time.Second
	// retryAfter is the wait when there is no log, or it cannot be read.
	retryAfter = 5 * time.Second
	// patience is how long pages wait for a read of the log, before they go back to polling.
	patience   = time.Second
	readLimit  = 30 * time.Second
	maxEntries = 10_000
)

// tail reads the log of one source. Its token stands for the whole source.
type tail struct {
	watcher *Watcher
	name    string
	token   token
	source  connection.Source
	log     *changelog.Log
	tables  map[string]*table

	// The watcher's lock guards these. status is nil unless the log is being read, and stop unless that is being tried.
	status *changelog.Status
	stop   context.CancelFunc
}

func newTail(w *Watcher, schema *model.Schema, name string, source connection.Source, log *changelog.Log) *tail {
	t := &tail{watcher: w, name: name, token: token(0).and(name), source: source, log: log, tables: map[string]*table{}}
	for _, typ := range schema.Types {
		for _, at := range typ.Tables {
			if at.Source == name && t.tables[at.Name] == nil {
				t.tables[at.Name] = &table{name: at.Name, token: t.token.and(at.Name), key: typ.ColumnsAt(typ.Key), shapes: map[token]*shape{}}
			}
		}
	}
	return t
}

// runWhileNeeded starts or stops the reading, under the watcher's lock. An idle database is left to sleep.
func (t *tail) runWhileNeeded(host *live.Host, needed bool) {
	switch {
	case needed && t.stop == nil:
		ctx, stop := context.WithCancel(context.Background())
		t.stop = stop
		go (&follower{tail: t, host: host}).run(ctx)
	case !needed && t.stop != nil:
		t.stop()
		t.stop, t.status = nil, nil
	}
}

// follower is one spell of reading a log.
type follower struct {
	*tail
	host      *live.Host
	inspected time.Time
	latest    *changelog.Status
	position  *changelog.Position
	// failure is the last error that was logged.
	failure string
}

func (f *follower) run(ctx context.Context) {
	defer f.setLatest(new(changelog.Status))
	for {
		wait := readEvery
		late := time.AfterFunc(patience, func() { f.publish(ctx, newFiring(), nil) })
		fired, trusted, err := f.read(ctx)
		late.Stop()
		if err != nil || f.position == nil {
			wait = retryAfter
		}
		f.report(ctx, err)
		f.publish(ctx, fired, trusted)
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func newFiring() firing {
	return firing{tokens: map[token]bool{}, changed: map[*table]bool{}, tested: map[token]bool{}}
}

// read takes the next entries. trusted is nil unless pages may rely on the log.
func (f *follower) read(ctx context.Context) (fired firing, trusted *changelog.Status, _ error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	fired = newFiring()
	if time.Since(f.inspected) >= inspectEvery {
		status, err := f.log.Inspect(ctx)
		if err != nil {
			return fired, nil, err
		}
		f.inspected = time.Now()
		f.setLatest(status)
	}
	batch, err := f.log.Read(ctx, f.latest, f.position, maxEntries)
	if err != nil {
		return fired, nil, err
	}
	f.position = batch.Next
	for name, changes := range batch.Tables {
		if err := fired.addChanges(ctx, f.source, f.tables[name], f.shapesOf(name), changes); err != nil {
			return fired, nil, err
		}
	}
	if batch.Behind || batch.Next == nil {
		return fired, nil, nil
	}
	return fired, f.latest, nil
}

func (f *follower) shapesOf(table string) []*shape {
	f.watcher.mu.Lock()
	defer f.watcher.mu.Unlock()
	return slices.Collect(maps.Values(f.tables[table].shapes))
}

func (f *follower) setLatest(status *changelog.Status) {
	if f.latest != nil && f.latest.Unpruned {
		f.host.UnprunedLogs.Add(-1)
	}
	if status.Unpruned {
		f.host.UnprunedLogs.Add(1)
	}
	f.latest = status
}

// publish fires tokens, and says how far pages may rely on the log from now on.
func (f *follower) publish(ctx context.Context, fired firing, trusted *changelog.Status) {
	f.watcher.fire(fired, func() {
		if ctx.Err() != nil { // another spell may have begun
			return
		}
		if !sameCoverage(f.status, trusted) {
			fired.tokens[f.token] = false
		}
		f.status = trusted
	})
}

func sameCoverage(a, b *changelog.Status) bool {
	if a == nil || b == nil {
		return a == b
	}
	return maps.EqualFunc(a.Tables, b.Tables, func(x, y changelog.TableStatus) bool { return x.Coverage == y.Coverage })
}

// report logs a failure once.
func (f *follower) report(ctx context.Context, err error) {
	if err == nil {
		f.failure = ""
	} else if ctx.Err() == nil && err.Error() != f.failure {
		f.failure = err.Error()
		f.watcher.logger.Warn("live lists are polled until the change log can be read", "source", f.name, "error", err)
	}
}
