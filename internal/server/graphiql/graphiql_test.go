package graphiql

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func get(examples []Example, path string, header http.Header) *httptest.ResponseRecorder {
	mux, w, r := http.NewServeMux(), httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
	Mount(mux, func() Settings { return Settings{Examples: examples} })
	r.Header = header
	mux.ServeHTTP(w, r)
	return w
}

func TestPageCarriesItsExamplesAsText(t *testing.T) {
	examples := []Example{{Query: "# </script><!-- é\n{ a }", Variables: `{"b": "<&>"}`}}
	_, settings, _ := strings.Cut(get(examples, "/", nil).Body.String(), `type="application/json">`)
	settings, _, _ = strings.Cut(settings, "</script>")
	var got struct{ Examples []Example }
	if err := json.Unmarshal([]byte(settings), &got); err != nil || !slices.Equal(got.Examples, examples) {
		t.Errorf("%v in %s", err, settings)
	}
}

func TestEverythingThatThePageLoadsIsEmbedded(t *testing.T) {
	page := get(nil, "/", nil)
	if policy := page.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "http") {
		t.Errorf("the policy %q admits other hosts", policy)
	}
	links := regexp.MustCompile(`(?:src|href)="([^"]*)"`).FindAllStringSubmatch(strings.Replace(page.Body.String(), `href="data:,"`, "", 1), -1)
	if len(links) != 3 {
		t.Fatalf("got %q, want the licences, the styles and the script", links)
	}
	for _, link := range links {
		if file := get(nil, "/"+link[1], nil); file.Code != http.StatusOK || !strings.Contains(strings.ToLower(file.Body.String()), "graphiql") {
			t.Errorf("%s: status %d, %d bytes", link[1], file.Code, file.Body.Len())
		}
	}
}

func TestScriptIsCompressedAndRevalidated(t *testing.T) {
	first := get(nil, "/graphiql/graphiql.js", http.Header{"Accept-Encoding": {"gzip, br"}})
	if first.Header().Get("Content-Encoding") != "gzip" || !strings.HasPrefix(first.Body.String(), "\x1f\x8b") {
		t.Errorf("not compressed: %v", first.Header())
	}
	if again := get(nil, "/graphiql/graphiql.js", http.Header{"If-None-Match": {first.Header().Get("ETag")}}); again.Code != http.StatusNotModified {
		t.Errorf("status %d, want 304", again.Code)
	}
}

func TestLicencesAreThoseOfThePinnedPackages(t *testing.T) {
	text, err := os.ReadFile("bundle/package-lock.json")
	var lock struct {
		Packages map[string]struct{ Version, Resolved string }
	}
	if err != nil || json.Unmarshal(text, &lock) != nil {
		t.Fatal("cannot read the lock file", err)
	}
	for name, pinned := range lock.Packages {
		if pinned.Resolved != "" {
			t.Errorf("the lock file ties %s to a registry", name)
		}
	}
	notices := get(nil, "/graphiql/licenses.txt", nil).Body.String()
	for _, name := range []string{"graphiql", "graphql", "react", "react-dom", "codemirror"} {
		if want := "\n" + name + " " + lock.Packages["node_modules/"+name].Version + " ("; !strings.Contains(notices, want) {
			t.Errorf("the notices lack %q; rebuild dist", want)
		}
	}
}
