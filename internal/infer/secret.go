package infer

import (
	"regexp"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// These match names in snake_case.
var (
	// secretCode is a secret even when it is stored as a number.
	secretCode = regexp.MustCompile(`(^|_)(pin|otp|totp|ssn|cvv|cvc|passcode|social_security|card_number|credit_card|(verification|reset|auth|security)_code)\d*(_|$)`)
	secretText = regexp.MustCompile(`password|passwd|passphrase|(secret|token|credential)s?\d*(_|$)|^(pass|pw)$|_pass$|(^|_)(pwd|salt|encrypted|jwt)(_|$)|` +
		`(api|access|private|secret|session|encryption|signing|auth|license|activation|reset)_?keys?(_|$)|` +
		`(pass|pw|key)_?(hash|digest)|(recovery|backup)_?codes?`)
	// aboutSecret describes a secret without holding it, as token_type does.
	aboutSecret = regexp.MustCompile(`_(id|type|kind|name|count|length|status|at|on|algorithm|prefix|last_?4)$`)
	// In a table of secrets, plain names hold them.
	secretTable  = regexp.MustCompile(`(session|token|secret|credential|password|api_?key)s?$`)
	secretInside = regexp.MustCompile(`^(id|sid|key|value|code|hash|digest|data|payload|sess|session_(id|data))$`)
)

// looksSecret goes by names, so it is a safeguard and no guarantee.
func looksSecret(table string, c connection.ColumnInfo) bool {
	kind, name := c.Kind, strings.Join(split(c.Name), "_")
	if kind == connection.List {
		kind = c.Item
	}
	number := kind.ComparesWith(connection.Int)
	switch {
	case kind == connection.Bool || kind.ComparesWith(connection.Time) || c.Enum != nil:
		return false
	case !number && kind != connection.UUID && secretTable.MatchString(strings.Join(split(table), "_")) && secretInside.MatchString(name):
		return true
	case aboutSecret.MatchString(name):
		return false
	}
	return secretCode.MatchString(name) || !number && secretText.MatchString(name)
}

// spreadSecrets hides the columns that refer to a secret, since they hold it too.
func spreadSecrets(tables []*table) {
	for spread := true; spread; {
		spread = false
		for _, t := range tables {
			for _, key := range t.ForeignKeys {
				from, _, to := t.resolve(key)
				for i, c := range to {
					if c.secret && !from[i].secret {
						from[i].secret, spread = true, true
					}
				}
			}
		}
	}
}
