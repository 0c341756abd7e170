package exporttest

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/sources/sqlite"
)

func TestAReadModelGivesTheSameFacetsAndPagesAroundARow(t *testing.T) {
	s := newShop(t, 10)
	s.restricted = true
	options := strings.NewReplacer("maxSkip: 20", `maxSkip: 20, facets: ["score", "total"], estimate: true, around: true, countCap: 15`)
	s.write("schema.graphqls", options.Replace(s.schema(true)))
	s.export("--into", "shop.feed", "--unrestricted")
	live, err := s.tryServe(options.Replace(s.schema(false)), s.sources())
	must(t, err)
	sources := s.sources()
	sources["billing"] = down{sources["billing"].(*sqlite.Source)} // so that no answer comes from the merge
	pointed, err := s.tryServe(options.Replace(s.schema(true)), sources)
	must(t, err)

	const query = `query($around: ID, $filter: ActivityFilter) { activity(first: 5, around: $around, filter: $filter) {
		estimatedCount facets { capped score { value count } total { value count } }
		pageInfo { hasPreviousPage hasNextPage } edges { cursor node { id } } } }`
	// The caller does not own the last of these rows.
	for row, found := range map[string]bool{"Order@eu:1": true, "Order@us:10": true, "Refund:10": true, "Order@eu:2": false} {
		for _, filter := range []any{nil, object{"types": []any{"Order", "Refund"}}} {
			variables, claims := object{"around": base64.RawURLEncoding.EncodeToString([]byte(row)), "filter": filter}, object{"sub": 2}
			want := live.ask(query, variables, claims)
			same(t, row+" is found", found, !strings.Contains(want, `"errors"`))
			same(t, row, want, pointed.ask(query, variables, claims))
		}
	}
}
