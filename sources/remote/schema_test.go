package remote

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/riffle-graphql/riffle/connection"
)

var schemas = sync.OnceValue(func() map[string]*jsonschema.Schema {
	compiled, compiler := map[string]*jsonschema.Schema{}, jsonschema.NewCompiler()
	for _, name := range []string{"description", "request", "reply", "error"} {
		compiled[name] = compiler.MustCompile("../../docs/services.schema.json#/$defs/" + name)
	}
	return compiled
})

func validate(message string, body []byte) error {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schemas()[message].Validate(document)
}

// validating checks all that a service hears and says against the published schema.
func validating(t *testing.T, service http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // cancelled
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		reply := httptest.NewRecorder()
		service.ServeHTTP(reply, r)
		messages := map[string][]byte{"request": body, "reply": reply.Body.Bytes()}
		if r.Method == http.MethodGet {
			messages = map[string][]byte{"description": reply.Body.Bytes()}
		} else if reply.Code != http.StatusOK {
			messages = map[string][]byte{"request": body, "error": reply.Body.Bytes()}
		}
		for name, message := range messages {
			if err := validate(name, message); err != nil {
				t.Errorf("%s %.200s: %v", name, message, err)
			}
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
	})
}

func TestTheSchemaRefusesWrongMessages(t *testing.T) {
	for name, body := range map[string]string{
		"description": `{"version": 2}`, "request": `{"version": 1, "reads": [{"table": "t"}]}`, "reply": `{"results": [{}]}`, "error": `{}`,
	} {
		if validate(name, []byte(body)) == nil {
			t.Errorf("%s passes as a %s", body, name)
		}
	}
}

func TestTheDocumentedExchangeIsTheRealOne(t *testing.T) {
	examples := map[string][]byte{}
	for _, block := range regexp.MustCompile("(?s)```json (\\w+)\n(.*?)```").FindAllSubmatch(must(os.ReadFile("../../docs/services.md")), -1) {
		name := string(block[1])
		if err := validate(name, block[2]); err != nil {
			t.Errorf("%s: %v", block[2], err)
		}
		if examples[name] == nil {
			examples[name] = block[2]
		}
	}
	source := serve(t, describing(string(examples["description"]), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var got, want request
		if json.NewDecoder(r.Body).Decode(&got) != nil || json.Unmarshal(examples["request"], &want) != nil || !cmp.Equal(want, got) {
			t.Errorf("the request (-documented +sent):\n%s", cmp.Diff(want, got))
		}
		_, _ = w.Write(examples["reply"])
	})))
	q := byTime.Reversed()
	q.Table, q.Match = "refunds", []connection.Column{{Name: "customer_id", Kind: connection.Int}}
	q.Columns = []connection.Column{{Name: "payload", Path: "reason", Kind: connection.Text}}
	after := []connection.Value{connection.TimeValue(time.Date(2024, 5, 1, 10, 0, 0, 0, time.UTC)), connection.IntValue(42)}
	answers, err := source.Fetch(t.Context(), []connection.Read{
		{Query: q, Equal: []connection.Value{connection.IntValue(7)}, After: connection.Bound{Values: after}, Limit: 2},
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := connection.ListValue(answers[0].Cells...).String(); got != "[2024-05-01T10:00:00Z, 41, damaged, 2024-04-30T08:15:00.25Z, 97, NULL]" {
		t.Errorf("got %s", got)
	}
}
