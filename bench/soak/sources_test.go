package soak

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/remote"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

const asService = "SOAK_AS_SERVICE"

// TestMain lets the test binary be the service of disputes too, given a database and an address.
func TestMain(m *testing.M) {
	if os.Getenv(asService) == "" {
		os.Exit(m.Run())
	}
	source, err := sqlite.Open(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	log.Fatal(http.Serve(listener, remote.Handler(source, systemtest.DisputesTable)))
}

// service is a process that comes back at the same address.
type service struct {
	database, address string
	cmd               *exec.Cmd
}

func newService(b *testing.B, database string) *service {
	s := &service{database: database, address: "127.0.0.1:0"}
	s.start(b)
	b.Cleanup(s.kill)
	return s
}

func (s *service) url() string { return "http://" + s.address }

func (s *service) start(b *testing.B) {
	program, err := os.Executable()
	systemtest.Must(b, err)
	s.cmd = exec.Command(program, s.database, s.address)
	s.cmd.Env = []string{asService + "=1"}
	out, err := s.cmd.StdoutPipe()
	systemtest.Must(b, err)
	systemtest.Must(b, s.cmd.Start())
	if _, err := fmt.Fscan(out, &s.address); err != nil {
		b.Fatal("the service did not start: ", err)
	}
}

func (s *service) signal(b *testing.B, signal os.Signal) {
	systemtest.Must(b, s.cmd.Process.Signal(signal))
}

func (s *service) kill() { _, _ = s.cmd.Process.Kill(), s.cmd.Wait() } // which reports the signal

// endSessions makes MySQL hang up on the other users of a database.
func endSessions(b *testing.B, db *testdb.DB) {
	var ids string
	systemtest.Must(b, db.SQL.QueryRow(`SELECT coalesce(group_concat(id SEPARATOR ' '), '') FROM information_schema.processlist
		WHERE db = database() AND id <> connection_id()`).Scan(&ids))
	for id := range strings.FieldsSeq(ids) {
		_, _ = db.SQL.Exec("KILL " + id) // it may have ended since
	}
}
