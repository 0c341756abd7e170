package config

// Group is a set of settings that a command needs together. Groups combine with |.
type Group uint

// The groups.
const (
	Schema    Group = 1 << iota // schema, federation
	Sources                     // source, source-timeout
	Indexes                     // missing-index
	Cursors                     // cursor-ttl, RIFFLE_CURSOR_KEYS
	Queries                     // max-cost, max-list, max-reply
	Cost                        // max-cost alone
	Server                      // listening, callers and the other limits; RIFFLE_JWT_SECRET
	Logging                     // log-format, log-level
	Inference                   // unindexed
	Demo                        // no setting of its own; explain is on unless it is set

	All = Schema | Sources | Indexes | Cursors | Queries | Server | Logging | Inference
)

// setting is one flag, and the key of the same meaning in the file.
type setting struct {
	group   Group
	flag    string
	initial string // the default, as a user would type it
	usage   string // a word in backquotes names the value
	value
}

const (
	sourceFlag     = "source"
	drainDelayFlag = "drain-delay"
	explainFlag    = "explain"
	maxMemoryFlag  = "max-memory"
)

// minMemory is about what the program takes when it is idle.
const minMemory = 64 << 20

// key is the setting's name in the file.
func (s setting) key() string {
	if s.plural {
		return pluralOf(s.flag)
	}
	return s.flag
}

// section is a heading in the help, with its settings.
type section struct {
	title    string
	settings []setting
}

// sections declares every setting, bound to its field of c.
func (c *Config) sections() []section {
	h, l := &c.HTTP, &c.Limits
	return []section{
		{"Data", []setting{
			{Schema, "schema", "", "annotated schema: a `PATH` to a file or folder, or a glob (default: " + DefaultSchema + ")", paths(&c.Schema)},
			{Schema, "federation", "false", "act as an Apollo Federation 2 subgraph", toggle(&c.Federation)},
			{Sources, sourceFlag, "", "a database or service, as `NAME=URL`", value{set: c.setSource, list: true, plural: true}},
			{Sources, "source-timeout", "2s", "longest `TIME` to wait for a source", timeout(&c.SourceTimeout)},
			{Indexes, "missing-index", Refuse, "`ACTION` on an order that no index serves: refuse or warn", choice(&c.MissingIndex, Refuse, Warn)},
			{Inference, "unindexed", "false", "in an inferred schema, also offer the sorts and filters that no index serves", toggle(&c.Unindexed)},
			{Server, "watch", "false", "load the schema and the allowed operations again when they change, as SIGHUP does", toggle(&c.Watch)},
			{Server, "start-degraded", "false", "start even if a source cannot be reached", toggle(&c.StartDegraded)},
			{Cursors, "cursor-ttl", "0", "cursors expire after one to two times this `TIME`; 0 is never", duration(&c.CursorTTL)},
		}},
		{"Live lists", []setting{
			{Server, "live-interval", "1s", "`TIME` between two reads of a live page", timeout(&c.LiveInterval)},
			{Server, "live-recheck", "30s", "longest `TIME` between two reads of a live page whose tables have triggers", timeout(&c.LiveRecheck)},
			{Server, "max-subscriptions", "10000", "most `SUBSCRIPTIONS` that are open at once; the rest are refused", count(&l.MaxSubscriptions)},
			{Server, "max-socket-operations", "100", "most `OPERATIONS` that run at once on one WebSocket", count(&l.MaxSocketOperations)},
		}},
		{"HTTP", []setting{
			{Server, "listen", "127.0.0.1:8080", "`HOST:PORT` to serve on", address(&h.Listen)},
			{Server, "cors-origin", "", "an `ORIGIN` whose pages may call the API, such as https://app.example.com", many(&h.CORSOrigins, origin)},
			{Server, "allowed-host", "", "a host `NAME` to answer to, besides localhost and IP addresses", many(&h.AllowedHosts, hostName)},
			{Server, "trusted-proxy", "", "an address or `CIDR` range whose X-Forwarded-For is believed", many(&h.TrustedProxies, network)},
			{Server, "operations", "", "run only the operations in this `PATH`: a manifest, a .graphql file or a folder", paths(&h.Operations)},
			{Server, "introspection", "true", "answer introspection queries", toggle(&h.Introspection)},
			{Server, "graphiql", "true", "serve GraphiQL at /", toggle(&h.GraphiQL)},
			{Server, drainDelayFlag, "5s", "`TIME` to keep serving after SIGTERM, while /readyz fails; on loopback, 0 unless set", duration(&h.DrainDelay)},
		}},
		{"Callers", []setting{
			{Server, "jwks-url", "", "verify bearer tokens with the keys at this `URL`", one(&c.Auth.JWKSURL, webURL)},
			{Server, "jwt-issuer", "", "the `ISSUER` that tokens must name", one(&c.Auth.Issuer, text)},
			{Server, "jwt-audience", "", "the `AUDIENCE` that tokens must name", one(&c.Auth.Audience, text)},
			{Server, "jwt-client", "", "a `CLIENT` that tokens may name as their client_id or azp", many(&c.Auth.Clients, text)},
			{Server, "rate-limit", "0", "`N` requests a second for each caller; 0 is no limit", one(&l.Rate, perSecond)},
			{Server, "rate-burst", "50", "`N` requests that a caller may make at once under a rate limit", count(&l.RateBurst)},
		}},
		{"Limits", []setting{
			{Queries | Cost, "max-cost", "50000", "most `ROWS` that one query may read", count(&l.MaxCost)},
			{Queries, "max-list", "1000", "most `ITEMS` in a list argument", count(&l.MaxList)},
			{Queries, "max-reply", "32MiB", "largest `SIZE` of a reply", size(&l.MaxReply)},
			{Server, "max-body", "1MiB", "largest `SIZE` of a request body", size(&l.MaxBody)},
			{Server, "max-tokens", "20000", "most `TOKENS` in a document", count(&l.MaxTokens)},
			{Server, "max-depth", "32", "most `LEVELS` of nested fields", count(&l.MaxDepth)},
			{Server, "max-fields", "10000", "most `FIELDS` in an operation once its fragments are expanded", count(&l.MaxFields)},
			{Server, "max-repeats", "200", "most `TIMES` that one response name is selected on one object", count(&l.MaxRepeats)},
			{Server, "max-errors", "20", "most `ERRORS` listed in a reply", count(&l.MaxErrors)},
			{Server, "max-in-flight", "512", "most `REQUESTS` run at once; the rest are refused", count(&l.MaxInFlight)},
			{Server, maxMemoryFlag, "512MiB", "resident `SIZE` to stay under; unless set, at least 16 times max-reply", size(&l.MaxMemory)},
			{Server, "max-connections", "5000", "most `CONNECTIONS` of clients; stalled and idle ones make room for new", count(&l.MaxConnections)},
			{Server, "request-timeout", "15s", "longest `TIME` that an operation may run", timeout(&l.RequestTimeout)},
			{Server, "query-cache", "32MiB", "`SIZE` of the memory for parsed and persisted queries", size(&l.QueryCache)},
		}},
		{"Monitoring", []setting{
			{Logging, "log-format", "auto", "`FORMAT` of logs: text, json, or auto for text on a terminal", choice(&c.Log.Format, "auto", "text", "json")},
			{Logging, "log-level", "info", "lowest `LEVEL` logged: debug, info, warn or error", one(&c.Log.Level, level)},
			{Server, "log-requests", "false", "log every GraphQL request", toggle(&c.Log.Requests)},
			{Server, "log-slow", "0", "log the statement of each read that takes this `TIME` or longer; 0 is none", duration(&c.Log.Slow)},
			{Server, explainFlag, "false", "let a request ask for its statements and their cost; on in the demo", toggle(&h.Explain)},
			{Server, "metrics", "true", "serve Prometheus metrics at /metrics", toggle(&h.Metrics)},
			{Server, "metrics-listen", "", "serve /metrics on this `HOST:PORT` instead", address(&h.MetricsListen)},
		}},
	}
}

func (c *Config) settings() []setting {
	var all []setting
	for _, section := range c.sections() {
		all = append(all, section.settings...)
	}
	return all
}
