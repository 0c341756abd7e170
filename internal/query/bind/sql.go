package bind

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// usage is the arguments and claims that something depends on.
type usage struct {
	arguments, claims []connection.Criterion
}

func (u *usage) add(more usage) {
	u.arguments = append(u.arguments, more.arguments...)
	u.claims = append(u.claims, more.claims...)
}

// bindSQL gives an author's SQL the caller's claims, and the arguments in an object. path leads to the object.
func (r *reader) bindSQL(sql *model.SQL, object map[string]any, path []string) (clause connection.Clause, used usage) {
	clause = sql.Blank()
	if r.trial {
		return clause, used
	}
	for i, p := range sql.Parameters {
		if p.Claim != "" {
			clause.Values[i] = claimValue(r.claim(p.Claim))
			used.claims = append(used.claims, claimCriterion(p.Claim, clause.Values[i]))
			continue
		}
		value := orDefault(object, p.Argument, p.Default)
		clause.Values[i] = r.read(p.Scalar, value, append(slices.Clip(path), p.Argument))
		// A list stays one value, since SQL may depend on the order of its items.
		used.arguments = append(used.arguments, connection.Criterion{Name: "$" + p.Argument, Values: clause.Values[i : i+1]})
	}
	return clause, used
}
