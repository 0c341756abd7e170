package remote

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

type sourceFunc func([]connection.Read) ([]connection.Rows, error)

func (f sourceFunc) Fetch(_ context.Context, reads []connection.Read) ([]connection.Rows, error) {
	return f(reads)
}

func post(service http.Handler, body string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	service.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
	return reply
}

const soundRequest = `{"version": 1, "reads": [{"table": "kit_items", "columns": [{"name": "id", "type": "int"}],
	"order": [{"column": "id", "descending": false, "nullsFirst": false}], "where": [{"column": "id", "op": "GT", "values": ["1"]}],
	"after": {"values": ["2"], "inclusive": false}, "limit": 2}]}`

func TestHandlerRefusesBadRequestsBeforeItsSourceSeesThem(t *testing.T) {
	service := Handler(sourceFunc(func(reads []connection.Read) ([]connection.Rows, error) {
		t.Errorf("the source was asked for %+v", reads)
		return nil, nil
	}), Table{"kit_items", []string{"id"}})
	for _, c := range []struct{ old, new, message string }{
		{`"version": 1`, `"version": 2`, "speaks version 1"},
		{`"kit_items"`, `"users"`, "is not served"},
		{`"name": "id"`, `"name": "password"`, "is not served"},
		{`"name": "id"`, `"name": "id.secret"`, "is not served"},
		{`"type": "int"`, `"type": "int", "sql": "1"`, "unknown field"},
		{`"type": "int"`, `"type": "integer"`, "no valid type"},
		{`"id", "descending"`, `"password", "descending"`, "among the columns"},
		{`"id", "op"`, `"password", "op"`, "among the columns"},
		{`"GT"`, `"LIKE"`, "cannot use the op"},
		{`["1"]`, `[]`, "needs one value"},
		{`["1"]`, `[null]`, "needs a 64-bit integer"},
		{`["2"]`, `["2", "3"]`, "leading keys"},
		{`["2"]`, `["two"]`, "needs a 64-bit integer"},
		{`"limit": 2`, `"limit": 0`, "at least 1"},
		{`"limit": 2`, `"limit": 50001`, "at most 50000"},
		{`2}]}`, `2}]} {}`, "goes on"},
		{`2}]}`, `2}]}` + strings.Repeat(" ", maxRequestBytes), "at most 1048576 bytes"},
	} {
		reply := post(service, strings.Replace(soundRequest, c.old, c.new, 1))
		if reply.Code/100 != 4 || !strings.Contains(reply.Body.String(), c.message) {
			t.Errorf("%.40s: %d %s", c.new, reply.Code, reply.Body)
		}
	}
}

func TestHandlerPassesOnOnlyWhatCallersMayKnow(t *testing.T) {
	fetch := func(rows connection.Rows, err error) error {
		source := sourceFunc(func([]connection.Read) ([]connection.Rows, error) { return []connection.Rows{rows}, err })
		_, err = serve(t, Handler(source, Table{"events", []string{"ts", "id"}})).Fetch(t.Context(), []connection.Read{{Query: byTime, Limit: 1}})
		return err
	}
	if err := fetch(connection.Rows{}, errors.New("SELECT private")); err == nil || strings.Contains(err.Error(), "private") {
		t.Errorf("a failure: %v", err)
	}
	err := fetch(connection.Rows{}, connection.Errorf(connection.BadUserInput, "no such label"))
	if e, ok := errors.AsType[*connection.Error](err); !ok || e.Code != connection.BadUserInput {
		t.Errorf("a refused value: %v", err)
	}
	if err := fetch(connection.Rows{Opaque: 1}, nil); err == nil || !strings.Contains(err.Error(), "binary collation") {
		t.Errorf("a collation: %v", err)
	}
	if err := fetch(connection.Rows{Len: 1, Cells: []connection.Value{{}, connection.FloatValue(1.5)}}, nil); err == nil || !strings.Contains(err.Error(), "not of type int") {
		t.Errorf("a fraction as an integer: %v", err)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(soundRequest)
	f.Add(`{"version": 1, "reads": [{"table": "kit_items", "order": [], "limit": 1, "countOnly": true,
		"columns": [{"name": "tags", "type": "list", "items": "text"}, {"name": "doc.size", "type": "float"}, {"name": "made_at", "type": "time"}],
		"where": [{"column": "tags", "op": "CONTAINS", "values": ["red"]}, {"column": "made_at", "op": "EQ", "values": ["2024-05-01T10:00:00Z"]}]}]}`)
	service := expose(sourcetest.Tables()...)
	f.Fuzz(func(t *testing.T, body string) {
		reply, message := post(service, body), "error"
		if reply.Code == http.StatusOK {
			message = "reply"
		}
		if err := validate(message, reply.Body.Bytes()); err != nil {
			t.Fatalf("%d %s: %v", reply.Code, reply.Body, err)
		}
	})
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(`{"results": [{"rows": [{"ts": "2024-05-01T10:00:00+02:00", "id": "1", "tags": ["1.50", null], "doc": {"a": [2.5]}}]}, {"count": 2}]}`))
	f.Add([]byte(`{"results": [{"rows": []}, {"rows": [{"ts": null, "id": 1}]}]}`))
	f.Add([]byte(`{"version": 1, "maxReads": 3, "timeDigits": 0}`))
	q := *byTime
	q.Columns = []connection.Column{{Name: "tags", Kind: connection.List, Item: connection.Decimal}, {Name: "doc", Path: "a.0", Kind: connection.Float}}
	questions := []*question{must(newQuestion(connection.Read{Query: &q, Limit: 2}, 6)), must(newQuestion(connection.Read{Query: &q, Limit: 2, CountOnly: true}, 6))}
	f.Fuzz(func(t *testing.T, body []byte) {
		if d, err := decodeDescription(body); err == nil && timeUnit(d.timeDigits()) < 1 {
			t.Fatalf("accepted %+v", d)
		}
		answers, err := decodeReply(body, questions)
		if err != nil {
			return
		}
		if rows := answers[0]; rows.Len > 2 || len(rows.Cells) != rows.Len*q.Width() || answers[1].Len < 0 || answers[1].Len > 2 {
			t.Fatalf("accepted %+v", answers)
		}
		for i, v := range answers[0].Cells {
			if c := columnsOf(&q)[i%q.Width()]; !v.IsNull() && v.Kind() != c.Kind {
				t.Fatalf("column %s has the %s %s", c, v.Kind(), v)
			}
		}
	})
}
