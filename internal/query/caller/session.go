// Package caller says who a read is for, to a source that runs each read as its caller.
//
// Such a source has a [Session], which turns claims into the settings of a transaction:
//
//	role:        {claim: role, default: anon}       {"sub": "7"}       role        = anon
//	app.user_id: {claim: sub}                  +                  =    app.user_id = 7
//
// The engine finds the sessions of its sources at start-up, and puts an [Identity] into the context of each read.
// The source refuses a read that has none. So a wrapper that hides a session from the engine gives errors, and
// never a cursor, a count or a live page that is shared between callers.
package caller

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
)

const (
	// Role is the name of the setting that chooses the database's role.
	Role = "role"
	// AllClaims takes the place of a claim's name, and stands for all of them as a JSON object.
	AllClaims = "*"
	// maxRole is the length in bytes at which PostgreSQL cuts a name, so that a longer one would name another role.
	maxRole = 63
)

// Setting says where one value comes from. Package postgres documents the fields.
type Setting struct {
	Claim   string
	Default string
	Allow   []string
}

// customName is what PostgreSQL takes as the name of a setting that it does not know.
var customName = regexp.MustCompile(`^[A-Za-z_][\w$]*(\.[A-Za-z_][\w$]*)+$`)

// Check returns the mistake in a setting, if it has one. The message follows the setting's name.
func (s Setting) Check(name string) error {
	switch {
	case name != Role && !customName.MatchString(name):
		return errors.New("is not a setting that a session can have; give role, or a name with a dot such as app.user_id")
	case s.Claim == "" && s.Allow != nil:
		return errors.New("has allow, which limits a claim, and no claim; name one")
	case s.Claim == AllClaims && (name == Role || s.Allow != nil || s.Default != ""):
		return errors.New(`has the claim "*", which is all claims as JSON; it cannot be the role, or have a default or allow`)
	case s.Allow != nil && len(s.Allow) == 0:
		return errors.New("allows no value; list some, or remove allow")
	case !isText(s.Default):
		return errors.New("has a value that is not UTF-8 text; correct it")
	case name != Role:
		return nil
	case s.Claim == "" && s.Default == "":
		return errors.New("is empty; give the name of a role, or a claim")
	}
	for _, role := range s.Roles() {
		if !isRole(role) {
			return fmt.Errorf("names %q, which cannot be a caller's role; name one that is granted to the login role", role)
		}
	}
	return nil
}

// Roles lists those that the setting of the role names.
func (s Setting) Roles() []string {
	if s.Default == "" {
		return s.Allow
	}
	return append([]string{s.Default}, s.Allow...)
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// isRole refuses "none", which PostgreSQL takes to mean the login role.
func isRole(s string) bool { return s != "" && s != "none" && len(s) <= maxRole && isText(s) }

// Session is the checked settings of one source.
type Session struct {
	// Names are in order, and Settings has an entry for each.
	Names    []string
	Settings []Setting
}

// NewSession checks some settings.
func NewSession(settings map[string]Setting) (*Session, error) {
	if len(settings) == 0 {
		return nil, errors.New("the session has no settings; give role, or one that your policies read")
	}
	s := &Session{}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		setting := settings[name]
		if err := setting.Check(name); err != nil {
			return nil, fmt.Errorf("%s in the session %w", name, err)
		}
		if slices.ContainsFunc(s.Names, func(other string) bool { return strings.EqualFold(name, other) }) {
			return nil, fmt.Errorf("the session has %s twice, since PostgreSQL ignores the case of its name; remove one", name)
		}
		setting.Allow = slices.Clone(setting.Allow)
		s.Names = append(s.Names, name)
		s.Settings = append(s.Settings, setting)
	}
	return s, nil
}

// values returns the value of each setting for a caller. Its errors are fit for clients.
func (s *Session) values(claims map[string]any) ([]string, error) {
	values := make([]string, len(s.Settings))
	for i, setting := range s.Settings {
		var err error
		values[i], err = setting.value(s.Names[i], claims)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (s Setting) value(name string, claims map[string]any) (string, error) {
	if s.Claim == "" {
		return s.Default, nil
	}
	if s.Claim == AllClaims && len(claims) == 0 {
		return "{}", nil // so that a policy can always read it as JSON
	}
	var claim any = claims
	if s.Claim != AllClaims {
		claim = Claim(claims, s.Claim)
	}
	text, form := spell(claim)
	switch {
	case form == absent && name == Role && s.Default == "":
		return "", MissingClaim(s.Claim)
	case form == absent:
		return s.Default, nil
	case form == unusable:
		return "", connection.Errorf(connection.Unauthenticated, "the claim %q holds what the database cannot take as text; send a token without that", s.Claim)
	case name == Role && (form != plainText || !isRole(text)):
		return "", RefusedRole(nil)
	case s.Allow != nil && text != s.Default && !slices.Contains(s.Allow, text):
		if name == Role {
			return "", RefusedRole(nil)
		}
		return "", connection.Errorf(connection.Unauthenticated, "the claim %q has a value that this server does not allow; send another token", s.Claim)
	}
	return text, nil
}

// form is what kind of claim a text was made from.
type form uint8

const (
	absent form = iota
	plainText
	asJSON
	unusable
)

// spell returns text as it is, and any other claim as JSON. An application's claims may be of its own Go types.
func spell(claim any) (string, form) {
	text, ok := claim.(string)
	if !ok {
		encoded, err := json.Marshal(claim)
		switch {
		case err != nil:
			return "", unusable
		case string(encoded) == "null":
			return "", absent
		case encoded[0] != '"':
			return string(encoded), asJSON
		}
		_ = json.Unmarshal(encoded, &text) // it is a JSON string
	}
	if !isText(text) {
		return "", unusable
	}
	return text, plainText
}

// criteria returns what cursors are bound to: the value of each setting. All claims together count as sub
// alone, since a fresh token has another exp.
func (s *Session) criteria(claims map[string]any, values []string) []connection.Criterion {
	criteria := make([]connection.Criterion, len(values))
	for i, value := range values {
		if s.Settings[i].Claim == AllClaims {
			value, _ = spell(claims["sub"])
		}
		criteria[i] = connection.Criterion{Name: "session " + s.Names[i], Values: []connection.Value{connection.TextValue(value)}}
	}
	return criteria
}

// Claim looks for the whole name first, since claims are often named by URLs, and then along its dots.
func Claim(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	var value any = claims
	for key := range strings.SplitSeq(name, ".") {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// MissingClaim is the failure of a caller who lacks a claim that is required.
func MissingClaim(name string) error {
	return connection.Errorf(connection.Unauthenticated, "this needs a caller with the claim %q; send a token that has it", name)
}

// RefusedRole is the failure of a caller whose role cannot be used. It is the same whatever the reason, so that it
// does not tell which roles exist.
func RefusedRole(cause error) error {
	return &connection.Error{Code: connection.Unauthenticated, Cause: cause,
		Message: "the token's role is not one that this server may read as; send a token with another, or ask the server's operator to grant it"}
}
