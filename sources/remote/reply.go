package remote

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/jsonpath"
)

func decodeDescription(body []byte) (*description, error) {
	var d description
	err := json.Unmarshal(body, &d)
	switch {
	case err != nil || d.Version == 0:
		return nil, quoting(badReply(`its reply to a GET is not a description, such as {"version": 1}`), body)
	case d.Version != version:
		e := badReply("it speaks version %d of the protocol, and Riffle speaks version %d", d.Version, version)
		e.Cause = connection.ErrMisconfigured
		return nil, e
	case d.MaxReads < 0 || d.MaxRows < 0 || d.timeDigits() < 0 || d.timeDigits() > maxTimeDigits:
		return nil, badReply("its description needs a positive maxReads and maxRows, and timeDigits from 0 to 9")
	}
	return &d, nil
}

func decodeReply(body []byte, questions []*question) ([]connection.Rows, error) {
	var reply struct {
		Features features `json:"features"`
		Results  within   `json:"results"`
	}
	if !utf8.Valid(body) || json.Unmarshal(body, &reply) != nil {
		return nil, quoting(badReply("its reply is not a JSON object in UTF-8"), body)
	}
	if used := featuresOf(questions); !reply.Features.hasAll(used) {
		e := badReply(`its reply does not repeat the request's "features", %s, so it may have ignored them`, marshal(used))
		e.Cause = errFeature
		return nil, e
	}
	results, ok := elements(reply.Results, len(questions))
	if !ok || len(results) != len(questions) {
		return nil, quoting(badReply(`its reply needs an array "results", with one result for each of %d reads`, len(questions)), body)
	}
	answers := make([]connection.Rows, len(questions))
	for i, q := range questions {
		var err error
		answers[i], err = q.decodeResult(results[i])
		if err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// within is a json.RawMessage that points into the text being decoded. A copy at each level of a large reply
// would hold it several times over.
type within []byte

func (w *within) UnmarshalJSON(text []byte) error {
	*w = text
	return nil
}

// elements splits a JSON array. It stops at one more than wanted, so that a flood of tiny elements
// takes no memory.
func elements(array within, wanted int) ([]json.RawMessage, bool) {
	decoder := json.NewDecoder(bytes.NewReader(array))
	token, err := decoder.Token()
	if err != nil || token != json.Delim('[') {
		return nil, false
	}
	var parts []json.RawMessage
	for decoder.More() && len(parts) <= wanted {
		var part within
		if decoder.Decode(&part) != nil {
			return nil, false
		}
		// The decoder reuses its buffer, so the element is taken from the array itself.
		end := int(decoder.InputOffset())
		parts = append(parts, json.RawMessage(array[end-len(part):end]))
	}
	return parts, true
}

func (q *question) decodeResult(raw json.RawMessage) (connection.Rows, error) {
	var result struct {
		Rows  within `json:"rows"`
		Count *int   `json:"count"`
	}
	limit := q.read.Limit
	err := json.Unmarshal(raw, &result)
	if err == nil && q.read.CountOnly && result.Count != nil {
		if *result.Count < 0 || *result.Count > limit {
			return connection.Rows{}, badReply("it counted %d rows where the limit was %d", *result.Count, limit)
		}
		return connection.Rows{Len: *result.Count}, nil
	}
	rows, ok := elements(result.Rows, limit)
	switch {
	case err != nil || !ok:
		return connection.Rows{}, quoting(badReply(`a result needs an array "rows", or for countOnly a whole number "count"`), raw)
	case len(rows) > limit:
		return connection.Rows{}, badReply("it sent more rows than the limit of %d", limit)
	}
	cells := make([]connection.Value, 0, len(rows)*len(q.cells))
	for _, row := range rows {
		cells, err = q.appendRow(cells, row)
		if err != nil {
			return connection.Rows{}, err
		}
	}
	if q.read.CountOnly {
		cells = nil
	}
	return connection.Rows{Len: len(rows), Cells: cells}, nil
}

func (q *question) appendRow(cells []connection.Value, raw json.RawMessage) ([]connection.Value, error) {
	var row wireRow
	if json.Unmarshal(raw, &row) != nil {
		return nil, quoting(badReply("a row is not a JSON object"), raw)
	}
	if err := q.checkRow(row); err != nil {
		return nil, err
	}
	for i, c := range q.cells {
		decode := decodeCell
		if q.find(c) < 0 { // its whole document was asked for instead
			decode = decodePath
		}
		v, err := decode(row, c)
		if err != nil {
			return nil, err
		}
		if i < len(q.read.Query.Order) && c.Kind == connection.Time {
			// This key may come back as a bound, which has only timeDigits digits.
			_, offset, _ := round(v, c.Kind, q.timeDigits)
			if offset != 0 {
				return nil, badReply("column %q has a time finer than the timeDigits of %d that it declares", c, q.timeDigits)
			}
		}
		cells = append(cells, v)
	}
	return cells, nil
}

// checkRow fails if a row does not pass the read's conditions. One of them may be a restriction or a relation,
// and no later step would notice a stray row.
func (q *question) checkRow(row wireRow) error {
	values := make([]connection.Value, len(q.tested))
	for i, c := range q.tested {
		var err error
		values[i], err = decodeCell(row, c)
		if err != nil {
			return err
		}
	}
	for _, c := range q.checks {
		if !c.passes(values) {
			return badReply("it sent a row that fails the condition %s", c.name)
		}
	}
	return nil
}

func decodeCell(row wireRow, c connection.Column) (connection.Value, error) {
	raw, present := row[c.String()]
	if !present {
		return connection.Value{}, badReply("a row lacks the column %q; a missing value is sent as null", c)
	}
	v, ok := decodeValue(raw, c.Kind, c.Item)
	if !ok {
		return v, quoting(badReply("column %q must be %s", c, spellings[c.Kind]), raw)
	}
	return v, nil
}

func decodePath(row wireRow, c connection.Column) (connection.Value, error) {
	document, err := decodeCell(row, connection.Column{Name: c.Name, Kind: connection.JSON})
	if err != nil || document.IsNull() {
		return document, err
	}
	v, err := jsonpath.Extract(row[c.Name], c)
	if err != nil {
		e := badReply("%q must be %s", c, spellings[c.Kind])
		e.Cause = err
		return v, e
	}
	return v, nil
}
