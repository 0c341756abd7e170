// Package explain shows what an operation asks of its sources, and what that costs them.
//
// Everything travels in the context, so an operation that nobody watches pays only for looking there:
//
//	Record   the server or the command starts a recording
//	Enter    the executor names each field that it loads
//	Begin    the guard opens a [Call] for each call to a source
//	Add      the source notes each [Run] of a statement
//	Report   once the operation has ended, the databases are asked about those statements
//
// Asking runs each statement again. It comes last so that it does not count against a source's timeout, and so
// that a statement which timed out is explained too.
package explain

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// A recording keeps at most this many runs, and bytes of them. The report counts the rest.
const maxRuns, maxBytes = 2000, 8 << 20

// Recording holds the runs of one operation.
type Recording struct {
	mu      sync.Mutex
	runs    []recorded
	bytes   int
	omitted int
}

type recorded struct {
	*Run
	path, source string
	// values is the context of the call, which says who the caller is.
	values context.Context
	failed bool
}

// place is a field of a recorded operation.
type place struct {
	recording *Recording
	path      string
}

type (
	placeKey struct{}
	callKey  struct{}
)

// Record returns a context whose calls to sources are recorded.
func Record(ctx context.Context) (context.Context, *Recording) {
	r := new(Recording)
	return context.WithValue(ctx, placeKey{}, &place{recording: r}), r
}

// Path returns the field that a context loads, such as "orders.customer", and whether it is being recorded.
func Path(ctx context.Context) (path string, isRecorded bool) {
	if p, ok := ctx.Value(placeKey{}).(*place); ok {
		return p.path, true
	}
	return "", false
}

// Enter returns the context of the field at a path. ctx must be one that is being recorded.
func Enter(ctx context.Context, path string) context.Context {
	p := *ctx.Value(placeKey{}).(*place)
	p.path = path
	return context.WithValue(ctx, placeKey{}, &p)
}

// Run is one statement that was sent to a database, or one request to a service.
type Run struct {
	// Query is that of its first read.
	Query *connection.Query
	// Limit is the most rows that one of its reads asks for.
	Limit int
	// SQL holds none of the caller's values. Request, the body that a service was sent, does.
	SQL, Request string
	// Size is the bytes that it keeps alive besides those two.
	Size int
	// Returned is the rows that came back. Matched is the same, except that a count adds what it counted.
	Returned, Matched int
	// Took is the time of a run that has no Analyze.
	Took time.Duration
	// Analyze, if set, runs the statement again to measure it.
	Analyze func(context.Context) (Analysis, error)
	// Describer, if set, knows which index the query lacks.
	Describer connection.Describer
}

// Analysis is what a database says of one run of a statement.
type Analysis struct {
	// Examined is the rows that it read from tables and indexes, or nil if it cannot say.
	Examined *int
	Indexes  []string
	Took     time.Duration
}

// Call is one call to a source that is being watched.
type Call struct {
	place *place // nil unless the operation is recorded
	mu    sync.Mutex
	runs  []*Run
	// logged holds the first few different statements, and then empty strings.
	logged [maxLogged]string
	within callContext
}

// callContext holds a call. Every call is watched for the log, and as a field of it this costs no allocation.
type callContext struct {
	context.Context
	call *Call
}

func (c *callContext) Value(key any) any {
	if key == (callKey{}) {
		return c.call
	}
	return c.Context.Value(key)
}

// Begin returns a context in which a source notes its runs.
func Begin(ctx context.Context) (context.Context, *Call) {
	c := new(Call)
	c.place, _ = ctx.Value(placeKey{}).(*place)
	c.within = callContext{ctx, c}
	return &c.within, c
}

// CallOf returns the call that a context belongs to, or nil if nobody is watching it.
func CallOf(ctx context.Context) *Call {
	c, _ := ctx.Value(callKey{}).(*Call)
	return c
}

// IsRecorded reports whether the call's runs will be analysed. Otherwise only their SQL matters, for the log.
func (c *Call) IsRecorded() bool { return c.place != nil }

// maxLogged is how many different statements of a call are kept for the log.
const maxLogged = 4

// Log notes a statement for the log alone.
func (c *Call) Log(sql string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if free := slices.Index(c.logged[:], ""); free >= 0 && !slices.Contains(c.logged[:free], sql) {
		c.logged[free] = sql
	}
}

// Add notes a run. The source may go on counting its rows until the call ends.
func (c *Call) Add(run *Run) {
	c.Log(run.SQL)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.IsRecorded() && c.place.recording.reserve(len(run.SQL)+len(run.Request)+run.Size) {
		c.runs = append(c.runs, run)
	}
}

// runOverhead is the least that a run counts for, so that maxBytes also bounds their number.
const runOverhead = maxBytes / maxRuns

func (r *Recording) reserve(bytes int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	bytes = max(bytes, runOverhead)
	if r.bytes+bytes > maxBytes {
		r.omitted++
		return false
	}
	r.bytes += bytes
	return true
}

// Restart drops the runs so far, when a source starts its reads again.
func (c *Call) Restart() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runs = nil
	clear(c.logged[:])
}

// Statements returns the first few different statements of a call that has ended.
func (c *Call) Statements() []string {
	var texts []string
	for _, sql := range c.logged {
		if sql != "" {
			texts = append(texts, sql)
		}
	}
	return texts
}

// End hands the runs to the recording, if there is one. ctx is the one that [Begin] returned.
func (c *Call) End(ctx context.Context, source string, err error) {
	if !c.IsRecorded() {
		return
	}
	r := c.place.recording
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range c.runs {
		r.runs = append(r.runs, recorded{Run: run, path: c.place.path, source: source, values: ctx, failed: err != nil})
	}
}
