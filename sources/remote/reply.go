package remote

import (
	"bytes"
	"encoding/json"
	"strconv"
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
	if !utf8.Valid(body) || !json.Valid(body) || bytes.TrimSpace(body)[0] != '{' {
		return nil, quoting(badReply("its reply is not a JSON object in UTF-8"), body)
	}
	listed, results := twoMembers(string(bytes.TrimSpace(body)), "features", "results")
	if err := checkFeatures(listed, featuresOf(questions)); err != nil {
		return nil, err
	}
	parts, ok := firstElements(results, len(questions))
	if !ok || len(parts) != len(questions) {
		return nil, quoting(badReply(`its reply needs an array "results", with one result for each of %d reads`, len(questions)), body)
	}
	answers := make([]connection.Rows, len(questions))
	for i, q := range questions {
		var err error
		answers[i], err = q.decodeResult(parts[i])
		if err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// checkFeatures fails unless the JSON that a reply lists repeats the features that were used.
func checkFeatures(listed string, used features) error {
	if len(used) == 0 {
		return nil
	}
	var repeated features
	if json.Unmarshal([]byte(listed), &repeated) == nil && repeated.hasAll(used) {
		return nil
	}
	e := badReply(`its reply does not repeat the request's "features", %s, so it may have ignored them`, marshal(used))
	e.Cause = errFeature
	return e
}

// firstElements splits a JSON array. It stops at one more than wanted, so that a flood of tiny elements
// takes no memory.
func firstElements(array string, wanted int) ([]string, bool) {
	if !isArray(array) {
		return nil, false
	}
	parts := make([]string, 0, min(wanted, 128))
	for part := range elements(array) {
		parts = append(parts, part)
		if len(parts) > wanted {
			break
		}
	}
	return parts, true
}

func (q *question) decodeResult(result string) (connection.Rows, error) {
	array, counted := twoMembers(result, "rows", "count")
	limit := q.read.Limit
	hasCount := counted != "" && counted != "null"
	count, err := 0, error(nil)
	if hasCount {
		count, err = strconv.Atoi(counted)
	}
	if err == nil && q.read.CountOnly && hasCount {
		if count < 0 || count > limit {
			return connection.Rows{}, badReply("it counted %d rows where the limit was %d", count, limit)
		}
		return connection.Rows{Len: count}, nil
	}
	rows, ok := firstElements(array, limit)
	switch {
	case err != nil || !ok:
		return connection.Rows{}, quoting(badReply(`a result needs an array "rows", or for countOnly a whole number "count"`), result)
	case len(rows) > limit:
		return connection.Rows{}, badReply("it sent more rows than the limit of %d", limit)
	}
	reader := q.newRowReader()
	cells := make([]connection.Value, 0, len(rows)*len(q.cells))
	for _, row := range rows {
		cells, err = reader.appendRow(cells, row)
		if err != nil {
			return connection.Rows{}, err
		}
	}
	if q.read.CountOnly {
		cells = nil
	}
	return connection.Rows{Len: len(rows), Cells: cells}, nil
}

// rowReader decodes the rows that answer a question.
type rowReader struct {
	*question
	// names are those of the columns asked. given holds the JSON of each in the present row, or "" if it has none.
	names, given []string
	// cellAt and testedAt give the place among those of each cell and tested column. It is -1 for a path whose
	// whole document was asked for instead.
	cellAt, testedAt []int
	values           []connection.Value // of the tested columns
}

func (q *question) newRowReader() *rowReader {
	r := &rowReader{
		question: q, names: make([]string, len(q.asked)), given: make([]string, len(q.asked)),
		cellAt: q.findAll(q.cells), testedAt: q.findAll(q.tested), values: make([]connection.Value, len(q.tested)),
	}
	for i, c := range q.asked {
		r.names[i] = c.String()
	}
	return r
}

func (q *question) findAll(columns []connection.Column) []int {
	places := make([]int, len(columns))
	for i, c := range columns {
		places[i] = q.find(c)
	}
	return places
}

func (r *rowReader) appendRow(cells []connection.Value, row string) ([]connection.Value, error) {
	if !isObject(row) {
		return nil, quoting(badReply("a row is not a JSON object"), row)
	}
	clear(r.given)
	for name, value := range members(row) {
		for i := range r.names {
			if r.names[i] == name {
				r.given[i] = value
			}
		}
	}
	if err := r.checkRow(); err != nil {
		return nil, err
	}
	for i := range r.cells {
		c := &r.cells[i]
		v, err := r.decode(r.cellAt[i], c)
		if err != nil {
			return nil, err
		}
		if i < len(r.read.Query.Order) && c.Kind == connection.Time && r.timeDigits < maxTimeDigits {
			// This key may come back as a bound, which has only timeDigits digits.
			_, offset, _ := round(v, c.Kind, r.timeDigits)
			if offset != 0 {
				return nil, badReply("column %q has a time finer than the timeDigits of %d that it declares", c, r.timeDigits)
			}
		}
		cells = append(cells, v)
	}
	return cells, nil
}

// checkRow fails if a row does not pass the read's conditions. One of them may be a restriction or a relation,
// and no later step would notice a stray row.
func (r *rowReader) checkRow() error {
	for i := range r.tested {
		var err error
		r.values[i], err = r.decode(r.testedAt[i], &r.tested[i])
		if err != nil {
			return err
		}
	}
	for _, c := range r.checks {
		if !c.passes(r.values) {
			return badReply("it sent a row that fails the condition %s", c.name)
		}
	}
	return nil
}

// decode returns the value of a column, given its place among those asked.
func (r *rowReader) decode(at int, c *connection.Column) (connection.Value, error) {
	if at < 0 {
		return r.decodePath(*c)
	}
	raw := r.given[at]
	if raw == "" {
		return connection.Value{}, badReply("a row lacks the column %q; a missing value is sent as null", c)
	}
	v, ok := decodeText(raw, c.Kind, c.Item)
	if !ok {
		return v, quoting(badReply("column %q must be %s", c, spellings[c.Kind]), raw)
	}
	return v, nil
}

func (r *rowReader) decodePath(c connection.Column) (connection.Value, error) {
	whole := connection.Column{Name: c.Name, Kind: connection.JSON}
	document, err := r.decode(r.find(whole), &whole)
	if err != nil || document.IsNull() {
		return document, err
	}
	v, err := jsonpath.Extract([]byte(document.String()), c)
	if err != nil {
		e := badReply("%q must be %s", c, spellings[c.Kind])
		e.Cause = err
		return v, e
	}
	return v, nil
}
