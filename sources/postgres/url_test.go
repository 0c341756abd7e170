package postgres

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestOptionsOfOtherClientsNeverWeakenTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(nil) // with a certificate for example.com and 127.0.0.1
	server.TLS = &tls.Config{MaxVersion: tls.VersionTLS12}
	server.StartTLS()
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for rest, want := range map[string]string{
		"db.invalid/d?sslaccept=accept_invalid_certs":                         "accepted or plain",
		"db.invalid/d?sslaccept=accept_invalid_certs&sslmode=verify-full":     "refused",
		"db.invalid/d?sslmode=no-verify":                                      "accepted",
		"example.com/d?sslaccept=strict":                                      "refused",
		"example.com/d?sslaccept=strict&sslmode=require&sslcert=" + ca:        "accepted",
		"db.invalid/d?sslaccept=strict&sslcert=" + ca:                         "refused",
		"db.invalid/d?sslmode=require&ssl_min_protocol_version=TLSv1.2":       "accepted",
		"db.invalid/d?sslmode=require&ssl_min_protocol_version=TLSv1.3":       "refused",
		"example.com/d?hostaddr=127.0.0.2&sslaccept=strict&sslrootcert=" + ca: "accepted",
		"db.invalid/d?hostaddr=127.0.0.1&sslaccept=strict&sslrootcert=" + ca:  "refused",
		"/d?hostaddr=127.0.0.1&sslmode=verify-full":                           "refused",
	} {
		config, _, err := parseURL("postgres://u@" + rest)
		if err != nil {
			t.Fatalf("%s: %v", rest, err)
		}
		if config.ConnConfig.TLSConfig == nil {
			t.Fatalf("%s has no TLS", rest)
		}
		got := "refused"
		if conn, err := tls.Dial("tcp", server.Listener.Addr().String(), config.ConnConfig.TLSConfig); err == nil {
			got = "accepted"
			conn.Close()
		}
		if len(config.ConnConfig.Fallbacks) > 0 {
			got += " or plain"
		}
		if got != want {
			t.Errorf("%s: %s, want %s", rest, got, want)
		}
	}
}

func TestOptionsThatCannotBeHonouredAreRefused(t *testing.T) {
	for _, option := range []string{
		"sslcrl=f", "sslcrldir=f", "requirepeer=postgres", "sslidentity=f", "oauth_client_secret=hunter2", "scram_client_key=hunter2",
		"requiressl=1", "sslaccept=maybe", "ssl_min_protocol_version=SSLv3", "hostaddr=name", "hostaddr=127.0.0.1,127.0.0.2",
	} {
		name, _, _ := strings.Cut(option, "=")
		if _, _, err := parseURL("postgres://u@db.invalid/d?" + option); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", option, err)
		}
	}
}

func TestEachHostHasItsAddress(t *testing.T) {
	config, _, err := parseURL("postgres://u@a.invalid:1,b.invalid:2/d?hostaddr=127.0.0.1,::1")
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(config.ConnConfig.Host, " ", config.ConnConfig.Port)
	for _, f := range config.ConnConfig.Fallbacks {
		got += fmt.Sprint(", ", f.Host, " ", f.Port)
	}
	if want := "127.0.0.1 1, 127.0.0.1 1, ::1 2, ::1 2"; got != want { // with TLS, and then without
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestURLsOfOtherClientsConnect(t *testing.T) {
	const options = "&schema=my%20app&hostaddr=127.0.0.1&socket_timeout=5&statement_cache_size=0&sslaccept=accept_invalid_certs" +
		"&max_connection_lifetime=60&max_idle_connection_lifetime=60&tcp_user_timeout=1000&load_balance_hosts=random" +
		"&gsslib=gssapi&gssdelegation=0&requiressl=0&ssl_min_protocol_version=TLSv1.2&ssl_max_protocol_version=TLSv1.3"
	direct := testdb.Postgres(t)
	direct.Exec(t, `CREATE SCHEMA "my app"; CREATE TABLE "my app".items AS SELECT 1 AS id; CREATE TABLE items AS SELECT 2 AS id`)
	reads := []connection.Read{{Query: &connection.Query{Table: "items", Columns: []connection.Column{{Name: "id"}}}, Limit: 1}}
	for _, db := range []*testdb.DB{direct, direct.PgBouncer(t)} {
		s, err := Open(t.Context(), strings.Replace(db.URL, "127.0.0.1", "db.invalid", 1)+options)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		snapshot, release, err := s.Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, from := range []connection.Source{s, s, snapshot} {
			if rows, err := from.Fetch(t.Context(), reads); err != nil || rows[0].Cells[0].Int() != 1 {
				t.Errorf("got %v, %v", rows, err)
			}
		}
		release()
		for range 4 { // the pooler's other clients keep their own path
			var id int
			if err := db.SQL.QueryRow("SELECT id FROM items").Scan(&id); err != nil || id != 2 {
				t.Errorf("another client got %d, %v", id, err)
			}
		}
		if db != direct {
			continue
		}
		conn, err := s.Connect(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		var id int
		if err := conn.QueryRow(t.Context(), "SELECT id FROM items").Scan(&id); err != nil || id != 1 {
			t.Errorf("a connection for writing got %d, %v", id, err)
		}
		conn.Close(t.Context())
	}
}
