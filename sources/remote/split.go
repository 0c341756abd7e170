package remote

import (
	"encoding/json"
	"iter"
	"strings"
)

// These functions take apart JSON that is known to be valid, and copy nothing. Package json would check the text
// again at each level of a reply, and make a map of each row.

// elements yields the JSON of each element of an array.
func elements(array string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := skipSeparators(array[1:]); rest[0] != ']'; {
			var element string
			element, rest = cutValue(rest)
			if !yield(element) {
				return
			}
		}
	}
}

// members yields the name and the JSON of each member of an object.
func members(object string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for rest := skipSeparators(object[1:]); rest[0] != '}'; {
			var name, value string
			name, rest = cutValue(rest)
			value, rest = cutValue(rest)
			if !yield(unquote(name), value) {
				return
			}
		}
	}
}

// twoMembers returns the JSON of two members, or "" for one that is absent. Their names may be in any case,
// as a service in Go sends them if its structs have no tags.
func twoMembers(value, first, second string) (a, b string) {
	if !isObject(value) {
		return "", ""
	}
	for name, member := range members(value) {
		switch {
		case strings.EqualFold(name, first):
			a = member
		case strings.EqualFold(name, second):
			b = member
		}
	}
	return a, b
}

func isObject(value string) bool { return strings.HasPrefix(value, "{") }
func isArray(value string) bool  { return strings.HasPrefix(value, "[") }

// unquote returns what a JSON string holds.
func unquote(quoted string) string {
	if strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // it is valid
	return text
}

// cutValue returns the value that starts a text inside an array or an object, and the text from the next value on.
func cutValue(text string) (value, rest string) {
	end := 0
	switch text[0] {
	case '"':
		end = endOfString(text, 0)
	case '{', '[':
		end = endOfNested(text)
	default:
		for !isSeparator(text[end]) && text[end] != ']' && text[end] != '}' {
			end++
		}
	}
	return text[:end], skipSeparators(text[end:])
}

// endOfString returns the index after the string that opens at start.
func endOfString(text string, start int) int {
	i := start + 1
	for ; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i + 1
}

// endOfNested returns the index after the array or object that starts a text.
func endOfNested(text string) int {
	depth := 1
	i := 1
	for depth > 0 {
		switch text[i] {
		case '"':
			i = endOfString(text, i)
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		i++
	}
	return i
}

// isSeparator relies on valid JSON having no control character between values but white space.
func isSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

func skipSeparators(text string) string {
	i := 0
	for isSeparator(text[i]) {
		i++
	}
	return text[i:]
}
