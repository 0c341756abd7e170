package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// parameters are what a client sends, in a body or a query string.
type parameters struct {
	Query         string         `json:"query"`
	OperationName string         `json:"operationName"`
	Variables     map[string]any `json:"variables"`
	Extensions    map[string]any `json:"extensions"`
	// DocumentID names a persisted document. Relay's examples call it doc_id.
	DocumentID string `json:"documentId"`
	DocID      string `json:"doc_id"`
}

func badRequest(format string, args ...any) *reply {
	return refuse(http.StatusBadRequest, connection.BadUserInput, format, args...)
}

// readBody reads a POST into body, if it is JSON and not too large.
//
// Taking only JSON also stops cross-site forgery: a browser sends it to another origin only after
// asking, whereas any page can post a form or plain text.
func readBody(w http.ResponseWriter, r *http.Request, body *bytes.Buffer, limit int, account *budget.Account) *reply {
	if !isJSON(r.Header.Get("Content-Type")) || cmp.Or(r.Header.Get("Content-Encoding"), "identity") != "identity" {
		return refuse(http.StatusUnsupportedMediaType, connection.BadUserInput,
			"the body must be uncompressed JSON in UTF-8, sent with Content-Type: application/json")
	}
	var err error
	if r.ContentLength <= int64(limit) {
		err = receive(r, http.MaxBytesReader(w, r.Body, int64(limit)), body, account)
	}
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge || r.ContentLength > int64(limit):
		return refuse(http.StatusRequestEntityTooLarge, connection.QueryTooCostly, "the body is larger than %d bytes (max-body); split the request", limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, connection.BadUserInput, "the body did not arrive within %v", readTimeout)
	case err != nil:
		return badRequest("the body was cut short; send it again")
	}
	return nil
}

func isJSON(contentType string) bool {
	if contentType == mediaJSON {
		return true
	}
	media, params, err := mime.ParseMediaType(contentType)
	charset := strings.ToLower(params["charset"])
	return err == nil && media == mediaJSON && (charset == "" || charset == "utf-8" || charset == "utf8")
}

func (p *parameters) fromBody(body []byte) *reply {
	err := decode(bytes.TrimPrefix(body, []byte("\ufeff")), p)
	if err == nil {
		return p.complete()
	}
	mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return badRequest(`the body is not JSON (%v); send {"query": "…", "variables": {…}}`, err)
	case mistyped.Field == "":
		return badRequest(`the body must be one JSON object, such as {"query": "{ __typename }"}; batches are not supported`)
	case mistyped.Field == "variables" || mistyped.Field == "extensions":
		return badRequest("%q must be a JSON object, not a JSON %s", mistyped.Field, mistyped.Value)
	}
	return badRequest("%q must be a string, not a JSON %s", mistyped.Field, mistyped.Value)
}

func (p *parameters) fromURL(rawQuery string) *reply {
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return badRequest("the query string is malformed (%v); percent-encode its values", err)
	}
	p.Query, p.OperationName = values.Get("query"), values.Get("operationName")
	p.DocumentID, p.DocID = values.Get("documentId"), values.Get("doc_id")
	if text := values.Get("variables"); text != "" && decode([]byte(text), &p.Variables) != nil {
		return badRequest(`"variables" must be a JSON object`)
	}
	if text := values.Get("extensions"); text != "" && decode([]byte(text), &p.Extensions) != nil {
		return badRequest(`"extensions" must be a JSON object`)
	}
	return p.complete()
}

// complete gathers the spellings of a document's ID into DocumentID, and requires it or a query.
func (p *parameters) complete() *reply {
	p.DocumentID = cmp.Or(p.DocumentID, p.DocID)
	if extension := p.Extensions["persistedQuery"]; extension != nil {
		persisted, _ := extension.(map[string]any)
		p.DocumentID, _ = persisted["sha256Hash"].(string)
		if p.DocumentID == "" || persisted["version"] != json.Number("1") {
			return badRequest(`the persistedQuery extension must be {"version": 1, "sha256Hash": "…"}`)
		}
	}
	if p.Query == "" && p.DocumentID == "" {
		return badRequest(`the request has no "query"; send one, such as { __typename }`)
	}
	return nil
}

// decode reads exactly one JSON value, keeping every digit of its numbers.
func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(into)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0:
		return errors.New("something follows the first value")
	}
	return err
}
