package triptest

import (
	"bytes"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// wire stands between a source and its server. A round trip begins when the source speaks after the server has.
type wire struct {
	trips atomic.Int64
}

// distance is what the wire adds to a round trip. From a nearer MySQL, less is worth reading ahead.
const distance = time.Millisecond

// through returns the database with a URL that leads through the wire, on one connection.
func (w *wire) through(t *testing.T, db *testdb.DB) *testdb.DB {
	address, err := url.Parse(db.URL)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	server := address.Host
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go w.relay(client, server)
		}
	}()
	options := address.Query()
	options.Set("pool_max_conns", "1")
	address.Host, address.RawQuery = listener.Addr().String(), options.Encode()
	wired := *db
	wired.URL = address.String()
	return &wired
}

func (w *wire) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var answered atomic.Bool
	go pass(server, client, func(data []byte) {
		// pgx pings a connection that has been idle for a second.
		if answered.Swap(false) && !bytes.Contains(data, []byte("-- ping")) {
			w.trips.Add(1)
			time.Sleep(distance)
		}
	})
	pass(client, server, func([]byte) { answered.Store(true) })
}

func pass(to, from net.Conn, see func([]byte)) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		see(buffer[:n])
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// takes checks the round trips of some work. It allows for runs that take more, since a source describes a table
// when it first reads it, after ANALYZE, and in the background once a minute.
func (w *wire) takes(t *testing.T, what string, want int64, work func()) {
	t.Helper()
	var got int64
	for range 30 {
		w.trips.Store(0)
		work()
		if got = w.trips.Load(); got <= want {
			break
		}
	}
	equal(t, "round trips of "+what, got, want)
}
