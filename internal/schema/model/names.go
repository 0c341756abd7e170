package model

import (
	"strings"
	"unicode"
)

// ColumnName returns the column that a field reads by default: its name in snake_case. A run of capitals
// is one word, and digits stay with the word before them: userIDs reads user_ids, and line2 reads line2.
func ColumnName(field string) string {
	var name strings.Builder
	letters := []rune(field)
	lower := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	for i, r := range letters {
		startsWord := lower(i+1) && (letters[i+1] != 's' || lower(i+2))
		if i > 0 && unicode.IsUpper(r) && letters[i-1] != '_' && (!unicode.IsUpper(letters[i-1]) || startsWord) {
			name.WriteByte('_')
		}
		name.WriteRune(unicode.ToLower(r))
	}
	return name.String()
}
