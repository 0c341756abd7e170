package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/url"
	"slices"
	"time"
)

// distance is what the suite distant adds to each round trip to the database.
const distance = time.Millisecond

// distant compares the peers when the database is a network away.
func (b *bench) distant(workloads []workload) {
	defer func(near string) { b.postgres = near }(b.postgres)
	near := b.roundTrip()
	b.postgres = b.delayed(b.postgres)
	fmt.Printf("\nA round trip to PostgreSQL takes %.2f ms, and %.2f ms on loopback.\n", b.roundTrip(), near)
	servers := []*server{b.standalone(), b.postGraphile("smart-tags.sql"), b.ent()}
	heading("At 1 ms", "One client's median, ms: Riffle", "PostGraphile", "ent", "Times as quick", "Requests a second: Riffle", "PostGraphile", "ent", "Times the faster peer")
	for _, w := range workloads {
		s := b.subjects(w, servers...)
		b.measure(clients, s...)
		rates := fmt.Sprintf("%s | %s | %s | %.1f", s[0], s[1], s[2], timesFaster(s))
		b.measureWarm(1, s...)
		fmt.Printf("| %s | %s | %s |\n", w, latencyCells(s), rates)
	}
}

// latencyCells gives each subject's median, and then how many times the first one's goes into the least of the others.
func latencyCells(subjects []*subject) (cells string) {
	medians := slices.Repeat([]float64{math.Inf(1)}, len(subjects))
	for i, s := range subjects {
		if s == nil {
			cells += "n/a | "
			continue
		}
		medians[i] = median(s.latencies)
		cells += fmt.Sprintf("%.2f | ", medians[i])
	}
	return cells + fmt.Sprintf("%.1f", slices.Min(medians[1:])/medians[0])
}

// roundTrip returns the median milliseconds of a statement that reads nothing.
func (b *bench) roundTrip() float64 {
	latencies, _ := b.load(b.bareSQL("SELECT 1", [][][]byte{nil}), 1, 200*time.Millisecond)
	return median(latencies)
}

// delayed returns the URL of a proxy to a database, which holds back all that is sent there by the distance.
func (b *bench) delayed(database string) string {
	u, err := url.Parse(database)
	b.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.must(err)
	b.Cleanup(func() { _ = listener.Close() })
	go func(upstream string) {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(conn, upstream)
		}
	}(u.Host)
	u.Host = listener.Addr().String()
	return u.String()
}

// chunk is some bytes on their way.
type chunk struct {
	bytes []byte
	due   time.Time
}

// forward ends the connection if anything fails, which the server then reports.
func forward(client net.Conn, upstream string) {
	defer client.Close()
	database, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	// Chunks overlap as on a wire: one does not wait out the delay of the one before.
	wire := make(chan chunk, 1024)
	defer close(wire)
	go deliver(wire, database)
	go func() {
		_, _ = io.Copy(client, database)
		_ = client.Close()
	}()
	buffer := make([]byte, 64<<10)
	for {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		wire <- chunk{slices.Clone(buffer[:n]), time.Now().Add(distance)}
	}
}

func deliver(wire <-chan chunk, database net.Conn) {
	defer database.Close()
	clock, err := newAlarm()
	if err != nil {
		return
	}
	defer clock.Close()
	for c := range wire {
		waitErr := clock.waitUntil(c.due)
		if _, err := database.Write(c.bytes); errors.Join(waitErr, err) != nil {
			_ = database.Close() // which closes the client, and so the wire
		}
	}
}
