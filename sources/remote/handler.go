package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"

	"github.com/riffle-graphql/riffle/connection"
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
	results, err := h.fetch(r.Context(), reads)
	if err != nil {
		respondFailure(r.Context(), w, err)
		return
	}
	respond(w, http.StatusOK, wireReply{Features: featuresAmong(message.Features), Results: results})
}

func (h *handler) fetch(ctx context.Context, reads []connection.Read) ([]wireResult, error) {
	answers, err := h.source.Fetch(ctx, reads)
	if err != nil {
		return nil, err
	}
	if len(answers) != len(reads) {
		return nil, fmt.Errorf("the source answered %d of %d reads", len(answers), len(reads))
	}
	results := make([]wireResult, len(reads))
	for i, read := range reads {
		if read.CountOnly {
			results[i].Count = &answers[i].Len
			continue
		}
		results[i].Rows, err = encodeRows(read.Query, answers[i])
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func encodeRows(q *connection.Query, rows connection.Rows) ([]wireRow, error) {
	switch {
	case len(rows.Cells) != rows.Len*q.Width():
		return nil, fmt.Errorf("the source gave %d values for %d rows of %d", len(rows.Cells), rows.Len, q.Width())
	case rows.Opaque > 0:
		return nil, badReply("column %q is not sorted byte by byte; give it a binary collation", q.Order[max(len(q.Order)-rows.Opaque, 0)].Column)
	}
	columns := columnsOf(q)
	encoded := make([]wireRow, rows.Len)
	for i := range encoded {
		encoded[i] = make(wireRow, len(columns))
		for j, c := range columns {
			v, ok := exactly(rows.Cells[i*len(columns)+j], c.Kind, c.Item)
			if !ok {
				return nil, badReply("column %q holds a value that is not of type %s", c, c.Kind)
			}
			encoded[i][c.String()] = encodeValue(v, maxTimeDigits)
		}
	}
	return encoded, nil
}

func columnsOf(q *connection.Query) []connection.Column {
	columns := make([]connection.Column, 0, q.Width())
	for _, key := range q.Order {
		columns = append(columns, key.Column)
	}
	return append(columns, q.Columns...)
}

// exactly converts a stored value to the kind that the caller asked for, if that loses nothing.
func exactly(v connection.Value, kind, item connection.Kind) (connection.Value, bool) {
	if v.Kind() != connection.List || kind != connection.List {
		rounded, offset, ok := round(v, kind, maxTimeDigits)
		return rounded, ok && offset == 0
	}
	items := v.Items()
	for i := range items {
		var ok bool
		items[i], ok = exactly(items[i], item, connection.Null)
		if !ok {
			return v, false
		}
	}
	return connection.ListValue(items...), true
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
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(marshal(message)) // fails only if the caller has gone
}
