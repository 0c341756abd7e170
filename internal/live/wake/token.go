package wake

import (
	"hash/maphash"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/riffle-graphql/riffle/connection"
)

// token is a digest of something that a page depends on: a source, a table, a row, or values in some columns.
type token uint64

var seed = maphash.MakeSeed()

// and returns the token of something within what t stands for.
func (t token) and(name string) token {
	type pair struct {
		outer token
		name  string
	}
	return token(maphash.Comparable(seed, pair{t, name}))
}

func (t token) andValues(values []connection.Value) token {
	for _, v := range values {
		t = t.and(fold(v.String()))
	}
	return t
}

// fold gives one spelling to the values that a database may find equal: "José " and "jose", or 7 and "007".
func fold(text string) string {
	return strings.TrimLeft(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(text)), "0")
}

// folds reports whether all that equals a value has its folded spelling. A time or a decimal has too many.
func folds(v connection.Value) bool {
	return v.Kind() == connection.Int || v.Kind() == connection.Text || v.Kind() == connection.UUID
}
