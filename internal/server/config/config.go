// Package config gathers Riffle's settings from flags, riffle.yml and the environment.
//
// A command offers the [Flags] of some groups of settings, and then calls [Load]. A flag wins over
// its variable, that over the file, and the file over the default. Each setting is declared once, in
// settings.go.
package config

import (
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/internal/query/caller"
)

// The files that are read when they are present and no other is named.
const (
	DefaultFile   = "riffle.yml"
	DefaultSchema = "schema.graphqls"
)

// The values of [Config.MissingIndex].
const (
	Refuse = "refuse"
	Warn   = "warn"
)

// Config holds every setting. Its paths are absolute, or relative to the working directory.
type Config struct {
	File string // the configuration file that was read, if any

	Schema       []string // files, folders or globs
	Federation   bool
	MissingIndex string // Refuse or Warn
	Watch        bool
	Unindexed    bool // an inferred schema has the sorts and filters that no index serves

	Sources       []Source // in the order given
	SourceTimeout time.Duration
	StartDegraded bool

	LiveInterval time.Duration
	LiveRecheck  time.Duration

	CursorKeys []string // the first signs; empty if RIFFLE_CURSOR_KEYS is not set
	CursorTTL  time.Duration

	HTTP   HTTP
	Limits Limits
	Auth   Auth
	Log    Log
}

// Source is a database or a service.
type Source struct {
	Name    string
	URL     string
	Headers map[string]string
	Timeout time.Duration // its own, or else Config.SourceTimeout
	// Session is nil unless the source reads as its caller.
	Session map[string]caller.Setting
}

// HTTP says where the server listens and what it offers.
type HTTP struct {
	Listen         string
	MetricsListen  string // empty if /metrics is served at Listen
	CORSOrigins    []string
	AllowedHosts   []string
	TrustedProxies []netip.Prefix
	Operations     []string // files or folders that hold the allow-list
	Introspection  bool
	GraphiQL       bool
	Explain        bool
	Metrics        bool
	DrainDelay     time.Duration
}

// Limits bounds the work that clients can cause. Sizes are in bytes.
type Limits struct {
	MaxBody             int
	MaxTokens           int
	MaxDepth            int
	MaxFields           int
	MaxRepeats          int
	MaxList             int
	MaxCost             int
	MaxReply            int
	MaxErrors           int
	MaxInFlight         int
	MaxMemory           int
	MaxConnections      int
	MaxSubscriptions    int
	MaxSocketOperations int
	RequestTimeout      time.Duration
	Rate                float64 // requests a second for each caller; 0 is no limit
	RateBurst           int
	QueryCache          int
}

// Auth says how bearer tokens are verified.
type Auth struct {
	Secret   string
	JWKSURL  string
	Issuer   string
	Audience string
	// Clients holds the values of client_id or azp that are accepted. If it is empty, any is.
	Clients []string
}

// Enabled reports whether tokens can be verified at all.
func (a Auth) Enabled() bool { return a.Secret != "" || a.JWKSURL != "" }

// Log says what is logged, and how.
type Log struct {
	Format   string // auto, text or json
	Level    slog.Level
	Requests bool
	Slow     time.Duration // 0 if slow reads are not logged
}

// Loopback reports whether only this machine can reach the server.
func (h HTTP) Loopback() bool {
	host, _, _ := net.SplitHostPort(h.Listen)
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Default returns the settings that hold when nothing is configured.
func Default() *Config {
	c := &Config{}
	for _, s := range c.settings() {
		if s.initial == "" {
			continue
		}
		if err := s.set(s.initial); err != nil {
			panic("config: default of " + s.flag + ": " + err.Error())
		}
	}
	return c
}
