package infer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gosimple/unidecode"

	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// words is a name in lower-case ASCII, free of the case style that it came in.
type words []string

var word = regexp.MustCompile(`[a-z0-9]+`)

// split reads snake, camel and Pascal case, and spells other scripts in Latin letters. It may find no words.
func split(name string) words {
	return word.FindAllString(model.ColumnName(unidecode.Unidecode(name)), -1)
}

func (w words) or(otherwise ...string) words {
	if len(w) == 0 {
		return otherwise
	}
	return w
}

func (w words) plus(more ...string) words { return slices.Concat(w, more) }

func (w words) last() string { return w[len(w)-1] }

func (w words) plural() words { return w.inflected(plural) }

func (w words) singular() words { return w.inflected(singular) }

func (w words) inflected(inflect func(string) string) words {
	if last := strings.ToLower(inflect(w.last())); last != "" {
		return w[:len(w)-1].plus(last)
	}
	return w
}

func (w words) pascal() string { return legal(capitalized(w)) }

func (w words) camel() string { return legal(w[0] + capitalized(w[1:])) }

func (w words) upper() string { return legal(strings.ToUpper(strings.Join(w, "_"))) }

func capitalized(w words) string {
	return strings.Join(mapped(w, func(s string) string { return strings.ToUpper(s[:1]) + s[1:] }), "")
}

// legal mends a name that starts with a digit.
func legal(name string) string {
	if name[0] <= '9' {
		return "_" + name
	}
	return name
}

// names holds the names that are taken in one scope.
type names map[string]bool

// first returns the first candidate that is free, or else the last one with a number.
func first(free func(words) bool, candidates ...words) words {
	if i := slices.IndexFunc(candidates, free); i >= 0 {
		return candidates[i]
	}
	for n := 2; ; n++ {
		if numbered := candidates[len(candidates)-1].plus(strconv.Itoa(n)); free(numbered) {
			return numbered
		}
	}
}

// take claims the first candidate that is free in a style.
func (n names) take(style func(words) string, candidates ...words) string {
	name := style(first(func(w words) bool { return !n[style(w)] }, candidates...))
	n[name] = true
	return name
}
