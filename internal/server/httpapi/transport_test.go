package httpapi

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/query/execute"
)

func TestStatusOfEachKindOfRequest(t *testing.T) {
	s := start(t, nil)
	const sized = `{"query": "query($n: Int!) { text(size: $n) }"`
	for _, c := range []struct {
		body           string
		status, strict int // for application/json and for application/graphql-response+json
		text           string
	}{
		{`{"query": "{ __typename }", "variables": null, "operationName": null, "extensions": null}`, 200, 200, `{"data":{"__typename":"Query"}}`},
		{"\ufeff" + `{"query": "{ echo(value: \"é\") }", "operationName": ""}` + "\r\n", 200, 200, `"é"`},
		{`{"query": "query A { a: echo } query B { b: echo }", "operationName": "B"}`, 200, 200, `{"b":null}`},
		{`{"query": "query($v: JSON) { echo(value: $v) }", "variables": {"v": 9007199254740993.10}}`, 200, 200, "9007199254740993.10"},
		{`{"query": "mutation { touch }"}`, 200, 200, `{"touch":null}`},
		{`{"query": "{ fail }"}`, 200, 200, `{"errors":[{"message":"failed"}],"data":{"fail":null}}`},
		{`{"query": "{"}`, 200, 400, "GRAPHQL_PARSE_FAILED"},
		{`{"query": "{ nothing }"}`, 200, 400, "GRAPHQL_VALIDATION_FAILED"},
		{`{"query": "query A { echo } query B { echo }"}`, 200, 400, "operationName"},
		{sized + `}`, 200, 400, "variable $n: must be defined"},
		{sized + `, "variables": {"n": 1.5}}`, 200, 400, "variable $n: an Int is a whole number"},
		{sized + `, "variables": {"n": [` + strings.Repeat("1,", 1000) + `1]}}`, 200, 400, "max-list"},
		{``, 400, 400, "it is empty"},
		{`{ __typename }`, 400, 400, "not JSON"},
		{`{"query": "{ echo }"} {}`, 400, 400, "something follows"},
		{`[{"query": "{ echo }"}]`, 400, 400, "batches"},
		{`{}`, 400, 400, "has no"},
		{`{"query": 1}`, 400, 400, "must be a string"},
		{sized + `, "variables": "{}"}`, 400, 400, "must be a JSON object"},
		{`{"extensions": {"persistedQuery": {"version": 2, "sha256Hash": "a"}}}`, 400, 400, "persistedQuery"},
	} {
		s.send(http.MethodPost, "/graphql", c.body).is(c.status, c.text).has("Content-Type", typeJSON[0])
		strict := s.send(http.MethodPost, "/graphql", c.body, "Accept", mediaGraphQL+", application/json;q=0.9")
		if strict.is(c.strict, c.text).has("Content-Type", typeGraphQL[0]); c.strict != http.StatusOK {
			strict.lacks(`"data"`)
		}
	}
}

func TestAcceptIsWeighed(t *testing.T) {
	s := start(t, nil)
	for accept, want := range map[string][]string{
		"*/*": typeJSON,
		"application/json;q=0.5, " + mediaGraphQL:                         typeGraphQL,
		mediaGraphQL + ";q=0.5, application/json":                         typeJSON,
		mediaGraphQL + "; charset=utf-8, application/json; charset=utf-8": typeGraphQL,
	} {
		s.query("{ echo }", "Accept", accept).has("Content-Type", want[0])
	}
}

func TestOnlyJSONPostsAndGetQueriesRun(t *testing.T) {
	s := start(t, nil)
	s.query("{ echo }", "Content-Type", "Application/JSON; charset=UTF-8").is(200)
	for _, kind := range []string{"", "text/plain", "text/plain; application/json", "application/x-www-form-urlencoded", "application/json; charset=utf-16"} {
		s.query("{ echo }", "Content-Type", kind).is(415, "application/json")
	}
	s.get(url.Values{"query": {"query($n: Int!) { text(size: $n) }"}, "variables": {`{"n": 2}`}}).is(200, `"xx"`)
	s.get(url.Values{"query": {"{ echo }"}, "variables": {"[]"}}).is(400, "JSON object")
	s.get(url.Values{"query": {"query A { echo } mutation B { touch }"}, "operationName": {"B"}}).is(405).has("Allow", "POST")
	s.send(http.MethodGet, "/graphql?query=%zz", "").is(400, "percent-encode")
	s.send(http.MethodPut, "/graphql", `{"query": "{ echo }"}`).is(405).has("Allow", "GET, POST")
}

func TestLimitsOfBodyReplyErrorsAndTime(t *testing.T) {
	s := start(t, func(o *Options) {
		l := &o.Config.Limits
		l.MaxBody, l.MaxReply, l.MaxErrors = 100, 50, 2
	})
	body := fmt.Sprintf("%-100s", `{"query": "{ echo }"}`)
	for _, encoding := range []string{"", "chunked"} {
		s.send(http.MethodPost, "/graphql", body, "Transfer-Encoding", encoding).is(200)
		s.send(http.MethodPost, "/graphql", body+" ", "Transfer-Encoding", encoding).is(413, "QUERY_TOO_COSTLY", "max-body")
	}
	s.query("{ text(size: 39) }").is(200).lacks("errors")
	s.query("{ text(size: 40) }").is(200, "QUERY_TOO_COSTLY", "max-reply", `"data":null`)
	s.query("{ a: fail b: fail c: fail }").is(200, `"errors":[{"message":"failed"},{"message":"failed"}]`, `"extensions":{"omittedErrors":1}`)

	hurried := start(t, func(o *Options) { o.Config.Limits.RequestTimeout = 10 * time.Millisecond })
	hurried.query("{ wait }").is(200, "QUERY_TOO_COSTLY", "request-timeout")
}

func TestAutomaticPersistedQueriesOverGet(t *testing.T) {
	s := start(t, nil)
	persisted := func(text string) url.Values {
		return url.Values{"extensions": {fmt.Sprintf(`{"persistedQuery": {"version": 1, "sha256Hash": "%x"}}`, sha256.Sum256([]byte(text)))}}
	}
	for text, status := range map[string]int{"{ text(size: 1) }": 200, "mutation { touch }": 405} {
		s.get(persisted(text), "Accept", mediaGraphQL).is(200, "PersistedQueryNotFound").has("Cache-Control", "private, no-store")
		both := persisted(text)
		both.Set("query", text)
		want := s.get(both).is(status).body
		s.get(persisted(text)).is(status, want)
	}
}

func TestLargeRepliesAreCompressedOnRequest(t *testing.T) {
	s := start(t, nil)
	s.query("{ text(size: 100) }", "Accept-Encoding", "gzip").has("Content-Encoding", "")
	for _, size := range []int{minCompressed, maxCorked + 1} {
		query, want := fmt.Sprintf("{ text(size: %d) }", size), `{"data":{"text":"`+strings.Repeat("x", size)+`"}}`
		for _, refusal := range []string{"", "br", "gzip;q=0", "gzip; q=0.000"} {
			s.query(query, "Accept-Encoding", refusal).is(200, want).has("Content-Encoding", "")
		}
		got := s.get(url.Values{"query": {query}}, "Accept-Encoding", "br, GZIP;q=0.5")
		got.has("Content-Encoding", "gzip").has("Vary", "Accept, Accept-Encoding, Authorization")
		if plain := must(io.ReadAll(must(gzip.NewReader(strings.NewReader(got.body))))); string(plain) != want || len(got.body) > size/4 {
			t.Errorf("%d bytes unpack to %.50s", len(got.body), plain)
		}
	}
}

func TestLinksChangeOnlyThePagingVariables(t *testing.T) {
	s := start(t, nil)
	const query = "query($after: String, $first: Int, $v: JSON) { page(after: $after, first: $first) echo(value: $v) }"
	got := s.get(url.Values{"query": {query}, "variables": {`{"after": "c1", "v": 9007199254740993}`}}).is(200).lacks(execute.LinksKey)
	want := map[string]string{"first": `{"after":null,"v":9007199254740993}`, "next": `{"after":"c\u003e2","first":20,"v":9007199254740993}`}
	links := regexp.MustCompile(`<(.*?)>; rel="(\w+)"`).FindAllStringSubmatch(got.header.Get("Link"), -1)
	if len(links) != len(want) {
		t.Fatalf("Link is %q", got.header.Get("Link"))
	}
	for _, link := range links {
		if variables := must(url.Parse(link[1])).Query().Get("variables"); variables != want[link[2]] {
			t.Errorf("%s has the variables %s, want %s", link[2], variables, want[link[2]])
		}
		s.send(http.MethodGet, link[1], "").is(200, `"echo":9007199254740993`)
	}
	s.send(http.MethodPost, "/graphql", `{"query": "{ page }", "extensions": {"`+execute.LinksKey+`": true}}`).is(200).has("Link", "").lacks(execute.LinksKey)
}

func TestPanicIsLoggedUnderTheRequestID(t *testing.T) {
	s := start(t, nil)
	s.query("{ crash }", "X-Request-Id", "r-1").is(500, "INTERNAL_SERVER_ERROR", "r-1").has("X-Request-Id", "r-1").lacks("postgres")
	s.query("{ echo }").is(200)
	if log := s.log.String(); !strings.Contains(log, `"request_id":"r-1"`) || strings.Contains(log, "hunter2") {
		t.Errorf("the log is %s", log)
	}
}

// FuzzRequest checks that any body or query string gets a GraphQL response, and never a fault.
func FuzzRequest(f *testing.F) {
	f.Add(`{"query": "query($a: String, $n: Int) { page(after: $a, first: $n) }", "variables": {"n": 1}, "extensions": {}}`, "gzip;q=0")
	f.Add(`query=query($a:String){page(after:$a)}&variables={"a":"b"}&operationName=`, mediaGraphQL+";q=0.5, */*")
	f.Add(`extensions={"persistedQuery":{"version":1,"sha256Hash":"a"}}&documentId=b`, "")
	server := must(New(f.Context(), canned(`{}`), Options{Logger: slog.New(slog.DiscardHandler)}))
	f.Fuzz(func(t *testing.T, text, accept string) {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			r, w := httptest.NewRequest(method, "http://localhost/graphql", strings.NewReader(text)), httptest.NewRecorder()
			r.URL.RawQuery, r.Header = text, http.Header{"Content-Type": {mediaJSON}, "Accept": {accept}}
			server.ServeHTTP(w, r)
			var response struct{ Data, Errors json.RawMessage }
			if err := json.Unmarshal(w.Body.Bytes(), &response); err != nil || w.Code >= 500 || (response.Data == nil) == (response.Errors == nil) {
				t.Errorf("%s gave %d %s", method, w.Code, w.Body)
			}
		}
	})
}
