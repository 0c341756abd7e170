package bind

import (
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// restrict adds the @restrict of each member, and that of the link type.
func (n *narrower) restrict() error {
	if !n.Schema.Restricted || n.Unrestricted {
		return nil
	}
	return n.each(func(t *model.Type, _ model.Table, part *connection.Narrowing) error {
		err := n.add(t.Restrict, part, &part.Where, &part.SQL)
		if through := n.target.Through; through != nil && err == nil {
			err = n.add(through.Type.Restrict, part, &part.LinkWhere, &part.LinkSQL)
		}
		return err
	})
}

func (n *narrower) add(r *model.Restriction, part *connection.Narrowing, where *[]connection.Condition, sql *[]connection.Clause) error {
	if r == nil {
		return nil
	}
	clause := connection.Clause{Text: r.SQL, Claims: r.Claims}
	for _, name := range r.Claims {
		v := claimValue(n.claim(name))
		values := []connection.Value{v}
		if v.Kind() == connection.List {
			values = v.Items()
		}
		clause.Values, n.viewer = append(clause.Values, v), append(n.viewer, connection.Criterion{Name: name, Values: values})
		switch {
		case r.Field == nil:
		case v.IsNull():
			return missingClaim(name)
		case len(values) == 0:
			part.Exclude = true
		case len(values) == 1:
			*where = append(*where, connection.Condition{Column: r.Field.Column(), Op: connection.Eq, Values: values, Claim: true})
		default:
			*where = append(*where, connection.Condition{Column: r.Field.Column(), Op: connection.In, Values: values, Claim: true})
		}
	}
	if r.Field == nil {
		*sql = append(*sql, clause)
	}
	return nil
}

// claim looks for the whole name first, since claims are often named by URLs, and then along its dots.
func (b *Binder) claim(name string) any {
	if value, ok := b.Claims[name]; ok {
		return value
	}
	var value any = b.Claims
	for key := range strings.SplitSeq(name, ".") {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// claimValue returns a plain value, a List of them, or else NULL.
func claimValue(claim any) connection.Value {
	if v, ok := scalar.Plain(claim); ok {
		return v
	}
	var items []connection.Value
	for _, item := range scalar.Items(claim) {
		v, ok := scalar.Plain(item)
		if !ok {
			return connection.Value{}
		}
		items = append(items, v)
	}
	return connection.ListValue(items...)
}

func missingClaim(name string) error {
	return connection.Errorf(connection.Unauthenticated, "this needs a caller with the claim %q; send a token that has it", name)
}
