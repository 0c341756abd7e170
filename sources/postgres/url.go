package postgres

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// pgx sends each option that it does not know to the server, which refuses it. So this file deals with the
// rest of libpq's options, and with Prisma's: it applies them, passes over them or refuses them.

// ignoredOptions change neither a result nor the security of a connection.
var ignoredOptions = []string{
	"pgbouncer", "pool_timeout", "socket_timeout", "supa", "uselibpqcompat", "sslcompression", "sslkeylogfile",
	"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout",
	"fallback_application_name", "load_balance_hosts", "gsslib", "gssdelegation",
}

// refusedOptions ask for a protection or a login that pgx lacks. Each has its remedy.
var refusedOptions = map[string]string{
	"sslcrl":              "revocation lists are not checked; remove it to connect without that check",
	"sslcrldir":           "revocation lists are not checked; remove it to connect without that check",
	"requirepeer":         "the owner of a socket is not checked; remove it to connect without that check",
	"sslidentity":         "convert the PKCS #12 file to PEM, and give sslcert and sslkey",
	"scram_client_key":    "give the password",
	"scram_server_key":    "give the password",
	"oauth_issuer":        "log in with a password or a client certificate",
	"oauth_client_id":     "log in with a password or a client certificate",
	"oauth_client_secret": "log in with a password or a client certificate",
	"oauth_scope":         "log in with a password or a client certificate",
}

var quotedURL = regexp.MustCompile("(?s)^cannot parse `.*`: ")

// parseURL returns the pool's configuration, and the search path to set, if any.
func parseURL(text string) (_ *pgxpool.Config, searchPath string, err error) {
	text, err = sqlsource.EscapePassword(text)
	if err != nil {
		return nil, "", err
	}
	config, err := pgxpool.ParseConfig(respell(text))
	if err != nil {
		return nil, "", errors.New("cannot use the PostgreSQL URL: " + quotedURL.ReplaceAllString(err.Error(), ""))
	}
	if !strings.Contains(text, "pool_max_conns") {
		config.MaxConns = int32(sqlsource.Connections())
	}
	// A connection that is being made keeps its place in the pool after its caller has left. With pgx's two
	// minutes, a host that went silent would block the pool for that long after its successor was up.
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = sqlsource.ConnectTime
	}
	o := options(config.ConnConfig.RuntimeParams)
	for _, name := range ignoredOptions {
		o.take(name)
	}
	o.applyToPool(config)
	if err := cmp.Or(o.refuse(), o.applyToHosts(&config.ConnConfig.Config)); err != nil {
		return nil, "", fmt.Errorf("cannot use the PostgreSQL URL: %w", err)
	}
	// A pooler refuses a search path among the options of a new connection.
	searchPath = o.take("search_path")
	if schema := o.take("schema"); schema != "" && schema != "public" {
		searchPath = dialect.Quote(schema)
	}
	o["client_encoding"] = "UTF8"
	o["application_name"] = cmp.Or(o["application_name"], "riffle")
	return config, searchPath, nil
}

// hostless matches a URL with no host between its user and its port.
var hostless = regexp.MustCompile(`^\w+://([^/]*@)?(:\d*)?[/?]`)

// respell adds what pgx must see while it parses. Of two options with one name, it takes the last.
func respell(text string) string {
	_, query, found := strings.Cut(text, "?")
	if !found || !strings.Contains(text, "://") {
		return text
	}
	given := map[string]string{} // still escaped
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		given[name] = value
	}
	add := func(name, value string) { text = strings.TrimSuffix(text, "&") + "&" + name + "=" + value }

	if given["sslmode"] == "no-verify" { // as node-postgres calls it
		add("sslmode", "require")
	}
	// Prisma has an option of its own for verifying the server, and takes a lone sslcert as the authority.
	if accept, _ := url.PathUnescape(given["sslaccept"]); accept == "strict" && given["sslmode"] != "disable" {
		add("sslmode", "verify-full")
		if given["sslcert"] != "" && given["sslkey"] == "" && given["sslrootcert"] == "" {
			add("sslrootcert", given["sslcert"])
			add("sslcert", "")
			add("sslkey", "")
		}
	}
	// Without a host, pgx would choose a local socket, and so leave out TLS.
	if given["hostaddr"] != "" && given["host"] == "" && os.Getenv("PGHOST") == "" && hostless.MatchString(text) {
		add("host", given["hostaddr"])
	}
	return text
}

// options holds what pgx would send to the server.
type options map[string]string

// take removes an option, and returns its value.
func (o options) take(name string) string {
	value := o[name]
	delete(o, name)
	return value
}

func (o options) refuse() error {
	for name, remedy := range refusedOptions {
		if o.take(name) != "" {
			return fmt.Errorf("%s is not supported: %s", name, remedy)
		}
	}
	if o.take("gssencmode") == "require" {
		return errors.New("it requires GSS encryption, which pgx lacks; remove gssencmode, and use sslmode")
	}
	if value := o.take("requiressl"); value != "" && value != "0" {
		return errors.New("requiressl is obsolete; use sslmode=require or sslmode=verify-full")
	}
	return nil
}

// applyToPool applies Prisma's options for its pool.
func (o options) applyToPool(config *pgxpool.Config) {
	if n, err := strconv.ParseUint(o.take("connection_limit"), 10, 16); err == nil && n > 0 {
		config.MaxConns = int32(n)
	}
	if n, err := strconv.ParseUint(o.take("max_connection_lifetime"), 10, 32); err == nil && n > 0 {
		config.MaxConnLifetime = time.Duration(n) * time.Second
	}
	if n, err := strconv.ParseUint(o.take("max_idle_connection_lifetime"), 10, 32); err == nil && n > 0 {
		config.MaxConnIdleTime = time.Duration(n) * time.Second
	}
	if o.take("statement_cache_size") == "0" {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	}
}

var tlsVersions = map[string]uint16{
	"": 0, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13,
}

// applyToHosts applies the options that say where to connect, and how securely.
func (o options) applyToHosts(config *pgconn.Config) error {
	// pgx makes one attempt for each host, or two where TLS is optional.
	first := &pgconn.FallbackConfig{Host: config.Host, TLSConfig: config.TLSConfig}
	attempts := append([]*pgconn.FallbackConfig{first}, config.Fallbacks...)

	least, leastKnown := tlsVersions[strings.ToLower(o.take("ssl_min_protocol_version"))]
	most, mostKnown := tlsVersions[strings.ToLower(o.take("ssl_max_protocol_version"))]
	if !leastKnown || !mostKnown {
		return errors.New("ssl_min_protocol_version and ssl_max_protocol_version take TLSv1.2 or TLSv1.3")
	}
	accept := o.take("sslaccept")
	if accept != "" && accept != "strict" && accept != "accept_invalid_certs" {
		return errors.New("sslaccept takes strict or accept_invalid_certs")
	}
	for _, a := range attempts {
		if a.TLSConfig == nil {
			continue
		}
		if accept == "strict" && a.TLSConfig.InsecureSkipVerify { // respell reads only URLs, not keyword=value
			return errors.New("write sslaccept=strict as sslmode=verify-full")
		}
		a.TLSConfig.MinVersion, a.TLSConfig.MaxVersion = max(least, tls.VersionTLS12), most
	}
	err := dialAddresses(attempts, o.take("hostaddr"))
	config.Host = first.Host
	return err
}

// dialAddresses applies hostaddr, which has an address for each host. TLS still checks the host's name.
func dialAddresses(attempts []*pgconn.FallbackConfig, list string) error {
	if list == "" {
		return nil
	}
	addresses := strings.Split(list, ",")
	perHost := 1
	if len(attempts) > 1 && (attempts[0].TLSConfig == nil) != (attempts[1].TLSConfig == nil) {
		perHost = 2
	}
	mistake := errors.New("hostaddr needs one IP address for each host, and no host may be a socket")
	if len(addresses)*perHost != len(attempts) {
		return mistake
	}
	for i, a := range attempts {
		address := addresses[i/perHost]
		if address == "" { // the host's name is looked up
			continue
		}
		network, _ := pgconn.NetworkAddress(a.Host, a.Port)
		if _, err := netip.ParseAddr(address); err != nil || network != "tcp" {
			return mistake
		}
		a.Host = address
	}
	return nil
}
