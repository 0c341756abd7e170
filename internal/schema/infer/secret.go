package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// Secrets are recognised by names alone, so this is a safeguard and no guarantee.
// The patterns match names in snake_case.

// These say that a column is a secret in any table.
var (
	// secretCode is a secret even when it is stored as a number.
	secretCode = anyOf(
		`(^|_)(pin|otp|totp|ssn|cvv|cvc|passcode|social_security|card_number|cc_number|credit_card)\d*(_|$)`,
		`(^|_)(verification|verify|reset|auth|authorization|security|access|activation|login|unlock|invite|invitation|mfa|two_factor)_code\d*(_|$)`,
	)
	secretText = anyOf(
		`password|passwd|passphrase|(secret|token|credential)s?\d*(_|$)|^(pass|pw)$|_pass$|(^|_)(pwd|salt|encrypted|jwt)(_|$)`,
		`(api|access|private|secret|session|encryption|signing|auth|license|activation|reset)_?keys?(_|$)`,
		`(^|_)(priv|hashed|master|hmac|shared|consumer|stream|recovery|invite|invitation|confirmation|verification|login)_?keys?$`,
		`(pass|pw|key)_?(hash|digest)|(recovery|backup)_?codes?`,
		`(^|_)(remember|reset|activation|confirmation|auth|login|session)_(hash|digest)$`,
		`(^|_)(key_auth|key_p256dh|p256dh|psk|code_verifier|security_stamp|cookie|connection_string|dsn|database_url)$`,
	)
	// aboutSecret describes a secret without holding it, as token_type does.
	aboutSecret = regexp.MustCompile(`_(id|type|kind|name|count|length|status|at|on|algorithm|prefix|last_?4)$`)
)

// In some tables, a plain name holds the secret.
var (
	// secretTable holds nothing but secrets, so that even an id of text is one.
	secretTable  = regexp.MustCompile(`(session|token|secret|credential|password|api_?key)s?$`)
	secretInside = regexp.MustCompile(`^(id|sid|key|value|code|hash|digest|data|payload|sess|session_(id|data))$`)

	// accessTable has rows that let in whoever knows their code, such as invites.
	accessTable = anyOf(
		secretTable.String(),
		`(^|_)(invite|invitation|api|otp|totp|mfa|license|verification|magic_link|share_link|second_factor|two_factor)s?$`,
		`(password_reset|reset_password|email_?confirmation|email_?verification)(_request)?s?$`,
		`(^|_)(invite|invitation|verification|reset|recovery|backup|auth|authorization|access|activation|login|otp|device)_codes?$`,
		`(^|_)(access|private|secret|signing|encryption|license|auth)_keys?$`,
		`(^|_)(oauth2?|otp|totp)_`,
	)
	accessInside = regexp.MustCompile(`^(key|code|value|hash|digest|seed|verifier|(hashed|device|user)_code|code_(hash|digest))$`)

	sessionTable  = regexp.MustCompile(`sessions?(_|$)`)
	sessionInside = regexp.MustCompile(`^(sid|sess(ion)?_?(id|uuid|data))$`)

	// A browser's push subscription has a key named auth, and an address that anyone may post to.
	pushTable  = regexp.MustCompile(`push_?(subscription|device)s?$`)
	pushInside = regexp.MustCompile(`^(auth|keys|endpoint)$`)

	expiry = regexp.MustCompile(`(^|_)(expir|valid_until)`)
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

func snake(name string) string { return strings.Join(split(name), "_") }

// looksSecret judges a column by its name, its table's name and its kind.
func looksSecret(table string, c connection.ColumnInfo) bool {
	kind, name := c.Kind, snake(c.Name)
	if kind == connection.List {
		kind = c.Item
	}
	table = snake(table)
	number := kind.ComparesWith(connection.Int)
	switch {
	case kind == connection.Bool || kind.ComparesWith(connection.Time) || c.Enum != nil:
		return false
	case number && name == "code":
		return accessTable.MatchString(table)
	case number:
		return secretCode.MatchString(name) && !aboutSecret.MatchString(name)
	case kind == connection.UUID && name == "id":
		return false // see hideBearerID
	case secretTable.MatchString(table) && secretInside.MatchString(name),
		accessTable.MatchString(table) && accessInside.MatchString(name),
		pushTable.MatchString(table) && pushInside.MatchString(name):
		return true
	case sessionTable.MatchString(table) && sessionInside.MatchString(name):
		// In session_speakers, a session_id that is a UUID only says which session.
		return kind != connection.UUID
	}
	return (secretCode.MatchString(name) || secretText.MatchString(name)) && !aboutSecret.MatchString(name)
}

// findSecrets marks the columns to hide, each with the reason.
func findSecrets(tables []*table) {
	for _, t := range tables {
		for _, c := range t.columns {
			// A foreign key such as session_speakers.session_id is a secret only if what it refers to is one.
			table := t.Name
			if c.foreign && split(c.Name).or("").last() == "id" && !secretTable.MatchString(snake(table)) {
				table = ""
			}
			if looksSecret(table, c.ColumnInfo) {
				c.secret = "looks like a secret"
			}
		}
		t.hideBearerID()
	}
	hideCopies(tables)
	for hideReferences(tables) {
		// A column that was just hidden may be referred to in its turn.
	}
}

// hideBearerID finds the id that is itself the secret. Given password_resets(id uuid, user_id, expires_at),
// the link in the email can only hold the id. If the table had a token too, the id would be harmless.
func (t *table) hideBearerID() {
	i := slices.IndexFunc(t.columns, func(c *column) bool { return strings.EqualFold(c.Name, "id") })
	if i < 0 || !accessTable.MatchString(snake(t.Name)) {
		return
	}
	id := t.columns[i]
	if id.foreign || id.Kind.ComparesWith(connection.Int) {
		return
	}
	expires := slices.ContainsFunc(t.columns, func(c *column) bool { return expiry.MatchString(snake(c.Name)) })
	if expires && !slices.ContainsFunc(t.columns, (*column).isSecret) {
		id.secret = "looks like a secret"
	}
}

// hideCopies hides the columns that are named after a secret, for databases that declare no foreign keys:
// visits.session_id holds sessions.id, or sessions.session_id.
func hideCopies(tables []*table) {
	type copyName struct{ source, column string }
	reasons := map[copyName]string{}
	for _, t := range tables {
		noun := split(t.Name).or("table").singular()
		for _, c := range t.columns {
			if !c.isSecret() || !t.unique([]*column{c}) {
				continue
			}
			// The copy of user_sessions.id may be user_session_id or session_id.
			own := strings.TrimPrefix(strings.Join(split(c.Name), ""), noun.last())
			for _, prefix := range []string{strings.Join(noun, ""), noun.last()} {
				reasons[copyName{t.source.Name, prefix + own}] = fmt.Sprintf("is named after the secret %q of %q", c.Name, t.Name)
			}
		}
	}
	for _, t := range tables {
		for _, c := range t.columns {
			if !c.isSecret() && !c.foreign && !c.Kind.ComparesWith(connection.Int) {
				c.secret = reasons[copyName{t.source.Name, strings.Join(split(c.Name), "")}]
			}
		}
	}
}

// hideReferences hides the columns that refer to a secret, since they hold it too. It reports whether it found any.
func hideReferences(tables []*table) (found bool) {
	for _, t := range tables {
		for _, key := range t.ForeignKeys {
			from, parent, to := t.resolve(key)
			for i, c := range to {
				if c.isSecret() && !from[i].isSecret() {
					from[i].secret = fmt.Sprintf("refers to the secret %q of %q", c.Name, parent.Name)
					found = true
				}
			}
		}
	}
	return found
}

func (c *column) isSecret() bool { return c.secret != "" }
