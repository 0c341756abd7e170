package sqlsource

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

var (
	optionValue  = regexp.MustCompile(`\?[\w-]+=`)
	slashFollows = regexp.MustCompile(`(^|@)[^&]*/`)
	escapeMarks  = strings.NewReplacer("@", "%40", "?", "%3F", "#", "%23", " ", "%20")
	lonePercent  = regexp.MustCompile(`%([0-9a-fA-F]{2})?`)
)

// EscapePassword escapes what people leave unescaped in the password of a URL. It refuses a slash there,
// which would make a part of the password into a host or a database, and so put it in errors.
func EscapePassword(url string) (string, error) {
	scheme, rest, ok := strings.Cut(url, "://")
	if !ok {
		return url, nil
	}
	authority, path, _ := strings.Cut(rest, "/")
	// An option's value may have one too, as in ?user=me@example.com, but then no slash follows it.
	if before, after, found := strings.Cut(path, "@"); found && (!optionValue.MatchString(before) || slashFollows.MatchString(after)) {
		return "", errors.New("the URL has an @ after a slash; in a password, write / as %2F, and in an option @ as %40")
	}
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return url, nil
	}
	user := lonePercent.ReplaceAllStringFunc(rest[:at], func(escape string) string {
		if escape == "%" {
			return "%25"
		}
		return escape
	})
	return scheme + "://" + escapeMarks.Replace(user) + rest[at:], nil
}

// ConnectTime is how long a server gets to accept a connection, unless its URL says otherwise.
const ConnectTime = 10 * time.Second
