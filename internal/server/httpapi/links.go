package httpapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/internal/query/execute"
)

// askForLinks returns a request's extensions with the key set for a GET, whatever the client sent.
func askForLinks(r *http.Request, extensions map[string]any) map[string]any {
	if r.Method != http.MethodGet {
		delete(extensions, execute.LinksKey)
		return extensions
	}
	if extensions == nil {
		extensions = map[string]any{}
	}
	extensions[execute.LinksKey] = true
	return extensions
}

// takeLinks moves the links out of the reply's extensions, and for a GET into RFC 8288 headers.
//
// The targets have no scheme or host. Behind a proxy the server knows neither, and a wrong guess of
// http:// would have scripts send their tokens in the clear.
func (a *reply) takeLinks(r *http.Request) {
	links, _ := a.Extensions[execute.LinksKey].(map[string]map[string]string)
	delete(a.Extensions, execute.LinksKey)
	if len(links) == 0 || r.Method != http.MethodGet {
		return
	}
	var targets []string
	for _, rel := range slices.Sorted(maps.Keys(links)) {
		if query, err := changeVariables(r.URL.Query(), links[rel]); err == nil {
			targets = append(targets, fmt.Sprintf(`<%s?%s>; rel="%s"`, r.URL.EscapedPath(), query, rel))
		}
	}
	a.with("Link", strings.Join(targets, ", "))
}

// changeVariables starts from the client's own spelling of the variables, not from their coerced values.
func changeVariables(values url.Values, changes map[string]string) (string, error) {
	var variables map[string]any
	if err := decode([]byte(cmp.Or(values.Get("variables"), "null")), &variables); err != nil {
		return "", err
	}
	if variables == nil {
		variables = map[string]any{}
	}
	for name, value := range changes {
		switch digits, isNumber := strings.CutPrefix(value, "#"); {
		case value == "":
			variables[name] = nil // were it left out, the variable's default would apply
		case isNumber:
			variables[name] = json.Number(digits)
		default:
			variables[name] = value
		}
	}
	encoded, err := json.Marshal(variables)
	values.Set("variables", string(encoded))
	return values.Encode(), err
}
