package httpapi

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/munnerz/goautoneg"

	"github.com/riffle-graphql/riffle/internal/base/buffer"
)

// mediaEvents is the type of server-sent events, which are sent as in the distinct connections mode of graphql-sse.
const mediaEvents = "text/event-stream"

// acceptsEvents reports whether a client names the type. One that takes */* is not likely to expect a stream.
func acceptsEvents(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	return strings.Contains(accept, mediaEvents) && accepts(accept, mediaEvents)
}

// wantsOnlyEvents reports whether even a query must be answered with events.
func wantsOnlyEvents(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	return acceptsEvents(r) && !accepts(accept, mediaJSON) && !accepts(accept, mediaGraphQL)
}

func accepts(accept, media string) bool {
	kind, subtype, _ := strings.Cut(media, "/")
	for _, clause := range goautoneg.ParseAccept(accept) {
		if clause.Q > 0 && (clause.Type == kind || clause.Type == "*") && (clause.SubType == subtype || clause.SubType == "*") {
			return true
		}
	}
	return false
}

// eventWriter writes server-sent events, and comments between them that keep the connection alive.
type eventWriter struct {
	w         http.ResponseWriter
	keepAlive time.Duration

	mu sync.Mutex
	// quiet is nil once the handler is done with w.
	quiet *time.Timer
}

// serveEvents sends the events of a subscription, or the one result of another operation.
func (t *transport) serveEvents(w http.ResponseWriter, r *http.Request, answer *reply) {
	header := w.Header()
	header.Set("Content-Type", mediaEvents+"; charset=utf-8")
	header["X-Content-Type-Options"] = noSniff
	header.Set("Cache-Control", "private, no-store, no-transform")
	header.Set("X-Accel-Buffering", "no") // or nginx would hold events back

	out := &eventWriter{w: w, keepAlive: t.streams.keepAlive}
	out.open()
	defer out.close()
	conn := connOf(r)
	var err error
	if answer.stream == nil {
		conn.enter(sending)
		err = t.sendCharged(answer, out.next, conn.drop)
	} else {
		conn.releaseHeaders() // they count as the subscription's
		conn.enter(streaming)
		defer conn.enter(sending)
		_ = out.write(comment) // so that the client has the headers; if it has left, the stream ends
		err = t.pump(answer.stream, conn, out.next, conn.drop, nil)
	}
	// A stream that stops short of "complete" has its client connect again.
	switch {
	case err == nil:
		_ = out.write([]byte("event: complete\ndata:\n\n")) // the client has left
	case errors.Is(err, errExpired):
		_ = out.next(refuse(http.StatusUnauthorized, errExpired.Code, "%s", errExpired.Message))
	}
}

var comment = []byte(":\n\n")

func (e *eventWriter) open() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.quiet = time.AfterFunc(e.keepAlive, func() { _ = e.write(comment) }) // a failed write ends the request's context
}

func (e *eventWriter) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.quiet.Stop()
	e.quiet = nil
}

func (e *eventWriter) next(event *reply) error {
	const head = "event: next\ndata: "
	memory := buffer.Get()
	defer buffer.Put(memory)
	memory.Grow(len(event.Data) + 64)
	frame := event.appendJSON(append(memory.AvailableBuffer(), head...))
	// Stored JSON may have line breaks between its tokens, which would end the event.
	for i := len(head); i < len(frame); i++ {
		if frame[i] == '\n' || frame[i] == '\r' {
			frame[i] = ' '
		}
	}
	return e.write(append(frame, "\n\n"...))
}

func (e *eventWriter) write(frame []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.quiet == nil {
		return nil
	}
	e.quiet.Reset(e.keepAlive)
	control := http.NewResponseController(e.w)
	_ = control.SetWriteDeadline(time.Now().Add(sendTimeout)) // fails only for a writer that has no deadline to move
	if _, err := e.w.Write(frame); err != nil {
		return err
	}
	return control.Flush()
}
