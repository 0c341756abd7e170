// Package alike lets the reads of many requests share statements.
//
// An SQL source answers in one statement the reads that have the same Query, and differ only in Equal. Two
// requests never have the same Query, and their filters and claims are in its conditions. So [Unify] rewrites
//
//	{Where: owner = 'a' AND open = true}    {Where: owner = 'b' AND open = true}
//
// as two reads of {Match: owner, Where: open = true}, one with Equal 'a' and one with Equal 'b'.
package alike

import (
	"context"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/structkey"
)

type mergedKey struct{}

// Merged returns the context of a call that holds the reads of many requests.
func Merged(ctx context.Context) context.Context { return context.WithValue(ctx, mergedKey{}, true) }

// IsMerged reports whether a call is worth [Unify].
func IsMerged(ctx context.Context) bool { return ctx.Value(mergedKey{}) != nil }

// family is the queries that differ only in the values of their equalities.
type family struct {
	first *connection.Query
	// varies says for each condition whether the queries have different values in it.
	varies []bool
	shared *connection.Query
}

// Unify returns reads that give the same rows, in which queries that are alike are one. It is only for a source
// that compares a Match just as it does an Eq.
func Unify(reads []connection.Read) []connection.Read {
	byKey := map[string]*family{}
	families := map[*connection.Query]*family{}
	for _, read := range reads {
		q := read.Query
		if families[q] != nil {
			continue
		}
		key := familyKey(q)
		if byKey[key] == nil {
			byKey[key] = &family{first: q, varies: make([]bool, len(q.Where))}
		}
		f := byKey[key]
		families[q] = f
		for i, c := range q.Where {
			f.varies[i] = f.varies[i] || !slices.Equal(c.Values, f.first.Where[i].Values)
		}
	}
	for _, f := range byKey {
		f.share()
	}
	unified := slices.Clone(reads)
	for i, read := range reads {
		f := families[read.Query]
		unified[i].Query = f.shared
		unified[i].Equal = withVarying(f, read.Query, read.Equal, func(c connection.Condition) connection.Value { return c.Values[0] })
	}
	return unified
}

func familyKey(q *connection.Query) string {
	blank := *q
	blank.Where = slices.Clone(q.Where)
	for i, c := range blank.Where {
		// The Match of a query with a link is on the link's table. A Boolean makes only two families.
		if c.Op == connection.Eq && q.Through == nil && c.Column.Derived == nil && c.Values[0].Kind() != connection.Bool {
			blank.Where[i].Values = nil
		}
	}
	return structkey.Of(&blank)
}

func (f *family) share() {
	shared := *f.first
	shared.Match = withVarying(f, f.first, f.first.Match, func(c connection.Condition) connection.Column { return c.Column })
	shared.Where = nil
	for i, c := range f.first.Where {
		switch {
		case !f.varies[i]:
			shared.Where = append(shared.Where, c)
		case c.Claim:
			shared.MatchClaims++
		}
	}
	f.shared = &shared
}

// withVarying extends a query's Match or a read's Equal by the conditions that vary. Claims must lead.
func withVarying[T any](f *family, q *connection.Query, own []T, of func(connection.Condition) T) []T {
	var claims, others []T
	for i, c := range q.Where {
		switch {
		case !f.varies[i]:
		case c.Claim:
			claims = append(claims, of(c))
		default:
			others = append(others, of(c))
		}
	}
	return slices.Concat(claims, own, others)
}
