package mysql

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/internal/golden"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// The tests that all SQL sources share are in ../internal/sqltest.

// asVitess describes tables as they are described on Vitess, and keeps the last SELECT.
type asVitess struct {
	engine
	last *string
}

func (v asVitess) Describe(ctx context.Context, name string) ([]*sqlsource.Table, error) {
	tables, err := v.engine.Describe(ctx, name)
	for _, t := range tables {
		flavorOf("8.4.6-Vitess").adapt(t)
	}
	return tables, err
}

func (v asVitess) Run(ctx context.Context, statements []sqlsource.Statement) error {
	if strings.HasPrefix(statements[0].SQL, "SELECT") {
		*v.last = statements[0].SQL
	}
	return v.engine.Run(ctx, statements)
}

func TestStatements(t *testing.T) {
	db := testdb.MySQL(t)
	e := engine{&server{db: db.SQL}, db.SQL}
	golden.Check(t, db, dialect, e)

	var sql string
	q := &connection.Query{Table: "orders", Order: []connection.Key{{Column: connection.Column{Name: "owner"}}, {Column: connection.Column{Name: "id"}}}}
	after := connection.Bound{Values: []connection.Value{connection.IntValue(1), connection.IntValue(0)}}
	rows, err := sqlsource.New(dialect, asVitess{e, &sql}).Fetch(t.Context(), []connection.Read{{Query: q, After: after, Limit: 9}})
	if err != nil || rows[0].Len != 1 || strings.Contains(sql, " OR ") || !strings.Contains(sql, " UNION ALL ") {
		t.Errorf("the shape for Vitess: %s gave %v, %v", sql, rows, err)
	}
}

func TestEachModeOfTLSChecksWhatItPromises(t *testing.T) {
	server := httptest.NewTLSServer(nil) // with a certificate for 127.0.0.1, and not for db.invalid
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for rest, want := range map[string]string{
		"db.invalid/d?ssl-mode=DISABLED":                      "plain",
		"db.invalid/d":                                        "accepted or plain",
		"db.invalid/d?ssl-mode=REQUIRED":                      "accepted",
		"db.invalid/d?ssl-mode=VERIFY_CA":                     "refused",
		"db.invalid/d?ssl-ca=" + ca:                           "accepted",
		"db.invalid/d?ssl-mode=VERIFY_IDENTITY&ssl-ca=" + ca:  "refused",
		"127.0.0.1/d?ssl-mode=VERIFY_IDENTITY&ssl-ca=" + ca:   "accepted",
		"127.0.0.1/d?sslaccept=strict":                        "refused",
		`127.0.0.1/d?ssl={"rejectUnauthorized":true}`:         "refused",
		"127.0.0.1/d?useSSL=true&sslMode=DISABLED&tls=strict": "refused",
	} {
		config, _, err := parseURL("mysql://u@" + rest)
		if err != nil {
			t.Fatal(err)
		}
		got := "plain"
		if config.TLS != nil {
			got = "refused"
			if conn, err := tls.Dial("tcp", server.Listener.Addr().String(), config.TLS); err == nil {
				got = "accepted"
				conn.Close()
			}
		}
		if config.AllowFallbackToPlaintext {
			got += " or plain"
		}
		if got != want {
			t.Errorf("%s: %s, want %s", rest, got, want)
		}
	}
}

func TestConnectingToASilentServerEnds(t *testing.T) {
	for _, options := range []string{"", "?connect_timeout=0"} {
		if config, _, err := parseURL("mysql://u@db.invalid/d" + options); err != nil || config.Timeout != sqlsource.ConnectTime {
			t.Errorf("%q gives %+v, %v", options, config, err)
		}
	}
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	s, err := Open(t.Context(), "mysql://u@"+silent.Addr().String()+"/d?connect_timeout=0.05")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := s.Ping(t.Context()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestReadsSeeNewRowsWhereAutocommitIsOff(t *testing.T) {
	db := testdb.MySQL(t)
	db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY); SET GLOBAL autocommit = 0")
	defer db.Exec(t, "SET GLOBAL autocommit = 1")
	s, err := Open(t.Context(), db.URL+"?pool_max_conns=1")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	q := &connection.Query{Table: "items", Order: []connection.Key{{Column: connection.Column{Name: "id"}}}}
	for want := range 2 {
		if rows, err := s.Fetch(t.Context(), []connection.Read{{Query: q, Limit: 9}}); err != nil || rows[0].Len != want {
			t.Fatalf("got %v, %v, want %d rows", rows, err, want)
		}
		db.Exec(t, fmt.Sprintf("INSERT INTO items VALUES (%d); COMMIT", want))
	}
}

func FuzzURL(f *testing.F) {
	f.Add("p@ss/w:rd #?%", "ssl-mode=REQUIRED&pool_max_conns=2")
	f.Fuzz(func(t *testing.T, password, options string) {
		const form = "mysql://%s@db.invalid/shop?%s"
		if strings.ContainsAny(options, "/%") { // which could name a file to read
			t.Skip()
		}
		if config, connections, err := parseURL(fmt.Sprintf(form, "u", options)); err == nil && (connections < 1 || config.DBName != "shop") {
			t.Errorf("%q gives %d connections to %q", options, connections, config.DBName)
		}
		config, _, err := parseURL(fmt.Sprintf(form, url.UserPassword("u", password), ""))
		if err != nil || config.Passwd != password || config.Addr != "db.invalid:3306" {
			t.Errorf("%q gives %+v, %v", password, config, err)
		}
	})
}

func FuzzLabels(f *testing.F) {
	f.Add("it's", `a\,'b`+"\n")
	escape := strings.NewReplacer("'", "''", `\`, `\\`, "\n", `\n`).Replace
	f.Fuzz(func(t *testing.T, a, b string) {
		if got := labels("enum('" + escape(a) + "','" + escape(b) + "')"); !slices.Equal(got, []string{a, b}) {
			t.Errorf("got %q, want %q and %q", got, a, b)
		}
	})
}

func TestVitessIsSentNoRelatedRows(t *testing.T) {
	for f, want := range map[flavor]bool{mySQL: true, mariaDB: true, vitess: false} {
		s := New(nil)
		s.server.known.Store(int32(f))
		if got := connection.Can(s, connection.CanExists); got != want || !connection.Can(s, connection.CanFilter) {
			t.Errorf("flavor %d declares %v", f, connection.CapabilitiesOf(s))
		}
	}
}
