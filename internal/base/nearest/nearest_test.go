package nearest

import "testing"

func TestOr(t *testing.T) {
	known := []string{"id", "title", "titles", "maxSize", "source-timeout", "größe"}
	for name, want := range map[string]string{
		"titel":          `did you mean "title"?`,
		"titless":        `did you mean "titles"?`,
		"MAX_SIZE":       `did you mean "maxSize"?`,
		"sourceTimeouts": `did you mean "source-timeout"?`,
		"ID":             `did you mean "id"?`,
		"grösse":         `did you mean "größe"?`,
		"at":             "none",
		"colour":         "none",
		"":               "none",
	} {
		if got := Or(name, known, "none"); got != want {
			t.Errorf("Or(%q) = %s, want %s", name, got, want)
		}
	}
}
