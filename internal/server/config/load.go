package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// The variables that hold secrets. They have no flag or key, so that they stay out of process
// lists and repositories.
const (
	cursorKeysVariable = "RIFFLE_CURSOR_KEYS"
	jwtSecretVariable  = "RIFFLE_JWT_SECRET"
	minSecretLength    = 32
)

// Load returns the settings for a command that was given [Flags], or all their mistakes at once.
//
// It reads only the groups that are needed; the others keep their defaults. So a command that
// needs no source works without the variables that the file's sources name.
func Load(cmd *cli.Command, needed Group) (*Config, error) {
	l := loader{Config: Default(), needed: needed, flags: givenFlags(cmd), given: map[string]bool{}}
	l.readFlagsAndVariables()
	l.readFile()
	l.readSecrets()
	l.complete()
	if len(l.mistakes) > 0 {
		return nil, errors.Join(l.mistakes...)
	}
	return l.Config, nil
}

type loader struct {
	*Config
	needed   Group
	flags    map[string][]string
	given    map[string]bool // by flag name: set by a flag, a variable or the file
	mistakes []error
}

func (l *loader) failf(format string, args ...any) {
	l.mistakes = append(l.mistakes, fmt.Errorf(format, args...))
}

// lookUp returns the values of a flag, or else of its variable, and which of the two it was.
func (l *loader) lookUp(flag string) (texts []string, from string) {
	if text := os.Getenv(variableOf(flag)); text != "" && len(l.flags[flag]) == 0 {
		return []string{text}, variableOf(flag)
	}
	return l.flags[flag], "--" + flag
}

func variableOf(flag string) string {
	return "RIFFLE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func (l *loader) readFlagsAndVariables() {
	for _, s := range l.settings() {
		if s.group&l.needed == 0 {
			continue
		}
		texts, from := l.lookUp(s.flag)
		for _, text := range texts {
			l.given[s.flag] = true
			if err := s.set(text); err != nil {
				l.failf("%s %w", from, err)
			}
		}
	}
}

func (l *loader) readFile() {
	path := DefaultFile
	named, _ := l.lookUp(configFlag)
	if len(named) > 0 {
		path = named[len(named)-1]
	}
	data, err := os.ReadFile(path)
	switch {
	case err == nil:
		l.File = path
		l.parseFile(data)
	case len(named) > 0 || !errors.Is(err, os.ErrNotExist):
		l.failf("cannot read the configuration: %w", err)
	}
}

func (l *loader) readSecrets() {
	const remedy = "make one with `openssl rand -base64 32`"
	if l.needed&Cursors != 0 {
		l.CursorKeys = commaSeparated(os.Getenv(cursorKeysVariable))
		for i, key := range l.CursorKeys {
			if len(key) < minSecretLength {
				l.failf("key %d of %s is shorter than %d characters; %s", i+1, cursorKeysVariable, minSecretLength, remedy)
			}
		}
	}
	if l.needed&Server != 0 {
		// A secret that was read from a file often ends in a newline.
		l.Auth.Secret = strings.TrimRight(os.Getenv(jwtSecretVariable), "\r\n")
		if n := len(l.Auth.Secret); n > 0 && n < minSecretLength {
			l.failf("%s is shorter than %d characters; %s", jwtSecretVariable, minSecretLength, remedy)
		}
	}
}

// complete fills in the defaults that depend on other settings, and checks settings against each other.
func (l *loader) complete() {
	if l.needed&Schema != 0 && len(l.Schema) == 0 {
		path := l.beside(DefaultSchema)
		if _, err := os.Stat(path); err == nil {
			l.Schema = []string{path}
		}
	}
	for i := range l.Sources {
		l.Sources[i].Timeout = cmp.Or(l.Sources[i].Timeout, l.SourceTimeout)
	}
	if l.HTTP.Loopback() && !l.given[drainDelayFlag] {
		l.HTTP.DrainDelay = 0
	}
	if l.needed&Demo != 0 && !l.given[explainFlag] {
		l.HTTP.Explain = true
	}
	if !l.given[maxMemoryFlag] {
		l.Limits.MaxMemory = budget.DefaultMemory(l.Limits.MaxReply)
	}
	if l.Limits.MaxMemory < minMemory {
		l.failf("max-memory leaves no room for requests; give 64MiB or more")
	}
	switch a := l.Auth; {
	case a.JWKSURL != "" && a.Secret != "":
		l.failf("both jwks-url and %s are set; keep the one that your tokens are signed for", jwtSecretVariable)
	case a.JWKSURL != "" && (a.Issuer == "" || a.Audience == "" && len(a.Clients) == 0):
		l.failf("jwks-url needs both jwt-issuer and jwt-audience, or it would accept the provider's tokens for other applications; " +
			"for tokens that have no aud, set jwt-client in place of jwt-audience")
	case !a.Enabled() && (a.Issuer != "" || a.Audience != "" || len(a.Clients) > 0):
		l.failf("jwt-issuer, jwt-audience and jwt-client need jwks-url or %s to verify tokens with", jwtSecretVariable)
	}
}

// beside resolves a path that is relative to the configuration file.
func (l *loader) beside(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(l.File), path)
}

var sourceName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

// setSource reads NAME=URL.
func (c *Config) setSource(s string) error {
	name, url, _ := strings.Cut(s, "=")
	name, url = strings.TrimSpace(name), strings.TrimSpace(url)
	switch {
	case !sourceName.MatchString(name) || !strings.Contains(s, "="):
		return errors.New("must be NAME=URL, such as main=postgres://localhost/shop or main=sqlite:shop.db")
	case url == "":
		return fmt.Errorf("%s= has no URL; if it comes from a variable, set that", name)
	case c.sourceIndex(name) >= 0:
		return fmt.Errorf("names %q twice; give each source its own name", name)
	}
	c.Sources = append(c.Sources, Source{Name: name, URL: url})
	return nil
}

func (c *Config) sourceIndex(name string) int {
	return slices.IndexFunc(c.Sources, func(s Source) bool { return s.Name == name })
}
