package mysql

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// prefixIn returns a test for a prefix, in text of a collation and a length. It has an exact part, and a
// wider one that seeks in the index.
func prefixIn(collation string, length int) func(w *sqlsource.Writer, column, prefix string) {
	return func(w *sqlsource.Writer, column, prefix string) {
		exactPrefix(w, column, prefix)
		switch {
		case strings.HasSuffix(collation, "_bin"):
			binaryRange(w, column, prefix)
		case strings.HasPrefix(collation, "tis620_") || collation == "gb18030_unicode_520_ci":
			// LIKE misses rows in the indexes of these, so they do not seek.
		case strings.Contains(collation, "_uca1400_"):
			likeRange(w, column, strings.TrimRightFunc(prefix, startsContraction), heaviestIn(collation), length)
		default:
			likeRange(w, column, prefix, heaviestIn(collation), length)
		}
	}
}

var escapeLike = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

func exactPrefix(w *sqlsource.Writer, column, prefix string) {
	w.SQL("LEFT(", utf8Bytes.Of(column), ", ").Int(len(prefix)).SQL(") = ").Bind("", connection.BytesValue([]byte(prefix)))
}

// likeRange seeks by LIKE, which knows a language's contractions, such as the Czech "ch". A second range
// reaches the text that LIKE's own stops short of, such as "hi😀" for "hi". It ends at the prefix filled up with
// the heaviest character. MySQL would not seek by a bound that is longer than the column.
func likeRange(w *sqlsource.Writer, column, prefix, heaviest string, length int) {
	if prefix == "" { // there is no range, and MySQL would find the empty literal's collation at odds with the session's
		return
	}
	w.SQL(" AND (", column, " LIKE ").Bind("", connection.TextValue(escapeLike.Replace(prefix)+"%")).SQL(" ESCAPE '!'")
	if room := length - utf8.RuneCountInString(prefix); heaviest != "" && room > 0 {
		w.SQL(" OR ", column, " BETWEEN ").Bind("", connection.TextValue(prefix))
		w.SQL(" AND CONCAT(").Bind("", connection.TextValue(prefix))
		w.SQL(", REPEAT(").Bind("", connection.TextValue(heaviest)).SQL(", ").Int(room).SQL("))")
	}
	w.SQL(")")
}

// heaviestIn returns the last character in a collation's order, if LIKE's range may end before it.
func heaviestIn(collation string) string {
	switch charset, _, _ := strings.Cut(collation, "_"); {
	case strings.Contains(collation, "_0900_") || strings.Contains(collation, "_uca1400_"):
		return "\uFFFD"
	case charset == "utf8mb4" || charset == "utf16" || charset == "utf32":
		return "\U0010FFFF"
	}
	return ""
}

// startsContraction reports whether Unicode's default order may weigh a character together with the next,
// as it does "и" and a breve. MariaDB's LIKE does not allow for those.
func startsContraction(r rune) bool {
	return unicode.In(r, unicode.Mark, unicode.Logical_Order_Exception, unicode.Balinese) || strings.ContainsRune("иИ\u0627\u0648\u064A\u0B92\u1025", r)
}

// maxKeyLength is the most characters of Unicode that InnoDB indexes: 3,072 bytes, at three for each.
const maxKeyLength = 1024

var declaredLength = regexp.MustCompile(`^(?:var)?char\((\d+)\)`)

// lengthOf returns how many characters of a type an index can hold.
func lengthOf(typ string) int {
	m := declaredLength.FindStringSubmatch(typ)
	if m == nil {
		return maxKeyLength
	}
	length, _ := strconv.Atoi(m[1]) // it is all digits
	return min(length, maxKeyLength)
}

// binaryRange seeks in a _bin collation, by the ASCII that a prefix starts with. Padding puts "b\t"
// before "b", so the range for "b" starts at "a~".
func binaryRange(w *sqlsource.Writer, column, prefix string) {
	ascii := prefix[:len(prefix)-len(strings.TrimLeftFunc(prefix, func(r rune) bool { return ' ' < r && r < '~' }))]
	if end, ok := sqlsource.Successor(ascii); ok {
		start := ascii[:len(ascii)-1] + string(rune(ascii[len(ascii)-1]-1)) + "~"
		w.SQL(" AND ", column, " > ").Bind("", connection.TextValue(start)).SQL(" AND ", column, " < ").Bind("", connection.TextValue(end))
	}
}
