package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/buffer"
)

// Table is what a [Handler] exposes of one table of its source.
type Table struct {
	Name string
	// Columns can be read, sorted by and tested. Listing a JSON column lets it be read whole; to sort by
	// or test something inside it, list that path too, as in "payload.customer.id".
	Columns []string
}

// The limits of one request to a Handler.
const (
	handlerMaxReads      = 1000
	handlerMaxRows       = 50_000
	handlerMaxKeys       = 16
	handlerMaxConditions = 100
	// handlerMaxNodes counts the conditions of a read at every depth, with the ANDs, ORs and NOTs among them.
	handlerMaxNodes = 2000
	handlerMaxDepth = 32
)

// Handler serves the listed tables and columns of a source, and nothing else, at whatever path it is
// mounted on. It takes no SQL from callers. It does not authenticate them: wrap it in what does.
// It offers the features "filter" and "substring" if the source declares those capabilities.
//
// A request may have 1 MiB, 1,000 reads, and limits that add up to 50,000 rows. The source's errors go
// to the default [slog] logger, and callers learn only that it failed.
func Handler(source connection.Source, tables ...Table) http.Handler {
	h := &handler{source: source, exposed: exposure{}}
	for _, t := range tables {
		h.exposed[t.Name] = append(h.exposed[t.Name], t.Columns...)
	}
	return h
}

type handler struct {
	source  connection.Source
	exposed exposure
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		h.describe(w, r)
	case http.MethodPost:
		h.read(w, r)
	default:
		w.Header().Set("Allow", "GET, HEAD, POST")
		respond(w, http.StatusMethodNotAllowed, wireError{"use GET or POST"})
	}
}

func (h *handler) describe(w http.ResponseWriter, r *http.Request) {
	if pinger, ok := h.source.(connection.Pinger); ok {
		if err := pinger.Ping(r.Context()); err != nil {
			respondFailure(r.Context(), w, err)
			return
		}
	}
	respond(w, http.StatusOK, description{Version: version, MaxReads: handlerMaxReads, MaxRows: handlerMaxRows, Features: h.features()})
}

func (h *handler) features() features { return featuresAmong(connection.CapabilitiesOf(h.source)) }

func (h *handler) read(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		respond(w, http.StatusRequestEntityTooLarge, wireError{fmt.Sprintf("the body must be whole, and at most %d bytes", maxRequestBytes)})
		return
	}
	message, err := parseRequest(body, h.features())
	if err != nil {
		respond(w, http.StatusBadRequest, wireError{err.Error()})
		return
	}
	reads, err := h.exposed.decodeReads(message)
	if err != nil {
		respond(w, http.StatusBadRequest, wireError{err.Error()})
		return
	}
	answers, err := h.source.Fetch(r.Context(), reads)
	if err != nil {
		respondFailure(r.Context(), w, err)
		return
	}
	room := buffer.Get()
	defer buffer.Put(room)
	reply, err := appendReply(room.AvailableBuffer(), featuresAmong(message.Features), reads, answers)
	if err != nil {
		respondFailure(r.Context(), w, err)
		return
	}
	respondWith(w, http.StatusOK, reply)
	*room = *bytes.NewBuffer(reply) // which may have outgrown it
}

func respondFailure(ctx context.Context, w http.ResponseWriter, err error) {
	status, reason := http.StatusServiceUnavailable, "the source failed; see the service's log"
	if public, ok := errors.AsType[*connection.Error](err); ok {
		reason = public.Message
		if public.Code == connection.BadUserInput {
			status = http.StatusUnprocessableEntity
		}
	}
	if status == http.StatusServiceUnavailable && ctx.Err() == nil {
		slog.ErrorContext(ctx, "a read for Riffle failed", "error", err)
	}
	respond(w, status, wireError{reason})
}

func respond[T any](w http.ResponseWriter, status int, message T) {
	respondWith(w, status, marshal(message))
}

func respondWith(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only if the caller has gone
}
