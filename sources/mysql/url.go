package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

type mode int

// The modes of TLS, as the mysql client names them, from the most lax.
const (
	unstated mode = iota
	disabled
	preferred
	required
	verifyCA
	verifyIdentity
)

// modes holds what providers and other drivers call the modes, without punctuation.
var modes = map[string]mode{
	"disabled": disabled, "disable": disabled, "false": disabled, "0": disabled,
	"preferred": preferred, "prefer": preferred,
	"required": required, "require": required, "skipverify": required, "acceptinvalidcerts": required, "rejectunauthorizedfalse": required,
	"verifyca":       verifyCA,
	"verifyidentity": verifyIdentity, "verifyfull": verifyIdentity, "strict": verifyIdentity, "true": verifyIdentity, "1": verifyIdentity,
	"rejectunauthorizedtrue": verifyIdentity,
}

func bare(s string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`-_{}": `, r) {
			return -1
		}
		return r
	}, strings.ToLower(s))
}

// parseURL returns the driver's settings, and the size of the pool.
func parseURL(text string) (_ *driver.Config, connections int, err error) {
	if text, err = sqlsource.EscapePassword(text); err != nil {
		return nil, 0, err
	}
	u, err := url.Parse(text) // whose error may quote the password
	if err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" || len(u.Path) < 2 {
		return nil, 0, errors.New("cannot use the MySQL URL; write it as mysql://user:password@host:3306/database, with marks in the password escaped")
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, 0, errors.New("cannot read the options of the MySQL URL; write them as ?name=value&name=value")
	}
	c := driver.NewConfig()
	c.User, c.DBName = u.User.Username(), u.Path[1:]
	c.Passwd, _ = u.User.Password()
	c.Net, c.Addr = "tcp", net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	c.Timeout = sqlsource.ConnectTime
	c.InterpolateParams, c.MultiStatements, c.Logger = true, true, &driver.NopLogger{}
	// Without autocommit, a session would see the tables as they were at its first read, for good.
	c.Params = map[string]string{"time_zone": utc, "max_sort_length": sortLength, "autocommit": "1"}
	security := security{host: u.Hostname()}
	connections = sqlsource.Connections()
	for name, values := range options {
		value, ok := values[len(values)-1], true
		switch bare(name) {
		case "sslmode", "ssl", "tls", "sslaccept", "usessl":
			m := modes[bare(value)]
			security.mode, ok = max(security.mode, m), m != unstated
		case "sslca", "sslrootcert":
			security.ca = value
		case "sslcert":
			security.cert = value
		case "sslkey":
			security.key = value
		case "socket":
			c.Net, c.Addr = "unix", value
		case "user":
			c.User = value
		case "password":
			c.Passwd = value
		case "poolmaxconns", "connectionlimit":
			connections, err = strconv.Atoi(value)
			ok = err == nil && connections > 0
		case "connecttimeout":
			c.Timeout, err = time.ParseDuration(value + "s")
			ok = err == nil && c.Timeout >= 0
			c.Timeout = cmp.Or(c.Timeout, sqlsource.ConnectTime)
		case "charset", "parsetime", "loc", "servertimezone", "reconnect", "pooltimeout", "allowpublickeyretrieval",
			"useunicode", "characterencoding", "autoreconnect",
			"sockettimeout", "statementcachesize", "maxconnectionlifetime", "maxidleconnectionlifetime":
			// These tune other drivers, or make them do what is always done here.
		default:
			return nil, 0, fmt.Errorf("the MySQL URL has an unknown option %q; use ssl-mode, ssl-ca, ssl-cert, ssl-key, socket, connect_timeout or pool_max_conns", name)
		}
		if !ok {
			return nil, 0, fmt.Errorf("the option %s of the MySQL URL cannot be %q; give a positive number, or for TLS one of DISABLED, PREFERRED, REQUIRED, VERIFY_CA and VERIFY_IDENTITY", name, value)
		}
	}
	return c, connections, security.apply(c)
}

// security is what a URL says about TLS.
type security struct {
	mode                mode
	host, ca, cert, key string
}

func (s security) apply(c *driver.Config) error {
	if s.mode == unstated && s.ca != "" {
		s.mode = verifyCA
	}
	if s.mode == disabled || s.mode == unstated && c.Net == "unix" {
		return nil
	}
	c.AllowFallbackToPlaintext = s.mode == unstated || s.mode == preferred
	c.TLS = &tls.Config{ServerName: s.host, InsecureSkipVerify: s.mode != verifyIdentity}
	if s.ca != "" {
		pem, err := os.ReadFile(s.ca)
		if err != nil {
			return fmt.Errorf("ssl-ca: %w", err)
		}
		if c.TLS.RootCAs = x509.NewCertPool(); !c.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("ssl-ca: %s holds no certificate in PEM form", s.ca)
		}
	}
	if s.cert != "" {
		pair, err := tls.LoadX509KeyPair(s.cert, cmp.Or(s.key, s.cert))
		if err != nil {
			return fmt.Errorf("ssl-cert: %w", err)
		}
		c.TLS.Certificates = []tls.Certificate{pair}
	}
	if roots := c.TLS.RootCAs; s.mode == verifyCA {
		c.TLS.VerifyConnection = func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
			for _, cert := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(cert)
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		}
	}
	return nil
}
