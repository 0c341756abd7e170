package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

// client sends one request again and again. It is as light as can be, since it shares the cores with the servers.
type client struct {
	conn    net.Conn
	reader  *bufio.Reader
	request []byte
	reply   bytes.Buffer
}

func (s *server) dial(query, after string) (*client, error) {
	variables := map[string]string{}
	if after != "" {
		variables["after"] = after
	}
	body, err := json.Marshal(map[string]any{"query": query, "variables": variables})
	if err != nil {
		return nil, err
	}
	conn, err := net.Dial("tcp", s.address)
	return &client{conn: conn, reader: bufio.NewReaderSize(conn, 64<<10), request: fmt.Appendf(nil,
		"POST /graphql HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", s.address, len(body), body)}, err
}

func (c *client) call() ([]byte, error) {
	if _, err := c.conn.Write(c.request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.reply.Reset()
	_, err = io.Copy(&c.reply, response.Body)
	return c.reply.Bytes(), err
}

// post returns a reply that has no errors.
func (s *server) post(query, after string) ([]byte, error) {
	c, err := s.dial(query, after)
	if err != nil {
		return nil, err
	}
	defer c.conn.Close()
	reply, err := c.call()
	if err == nil && (!bytes.HasPrefix(reply, []byte(`{"data":`)) || bytes.Contains(reply, []byte(`"errors":`))) {
		err = fmt.Errorf("%s answered: %.500s", s.name, reply)
	}
	return reply, err
}

// subject is something to measure. Each call of open gives one client's unit of work, and what ends it.
type subject struct {
	open  func() (work func() error, done func(), err error)
	rates []float64
}

// asking checks a server's first reply, and then that every other is the same to the byte.
func (b *bench) asking(s *server, query, after string) (*subject, []byte) {
	want, err := s.post(query, after)
	b.must(err)
	return &subject{open: func() (func() error, func(), error) {
		c, err := s.dial(query, after)
		return func() error {
			reply, err := c.call()
			if err == nil && !bytes.Equal(reply, want) {
				err = fmt.Errorf("%s gave another reply under load: %.500s", s.name, reply)
			}
			return err
		}, func() { _ = c.conn.Close() }, err
	}}, want
}

// bareSQL runs prepared statements, and reads their rows without decoding them.
func (b *bench) bareSQL(script string, parameters [][]byte) *subject {
	statements := strings.Split(strings.TrimRight(script, ";\n"), ";\n")
	return &subject{open: func() (func() error, func(), error) {
		conn, err := pgconn.Connect(b.ctx, b.postgres)
		for i := 0; i < len(statements) && err == nil; i++ {
			_, err = conn.Prepare(b.ctx, fmt.Sprint(i), statements[i], nil)
		}
		return func() error {
			for i := range statements {
				if _, err := conn.ExecPrepared(context.Background(), fmt.Sprint(i), parameters, nil, []int16{1}).Close(); err != nil {
					return err
				}
			}
			return nil
		}, func() { _ = conn.Close(b.ctx) }, err
	}}
}

// rate returns the work done each second. All that was begun is waited for and counted, so that a slow
// server is neither short-changed nor left running into the next measurement.
func (b *bench) rate(s *subject, clients int, period time.Duration) float64 {
	works := make([]func() error, clients)
	for i := range works {
		work, done, err := s.open()
		b.must(err)
		defer done()
		works[i] = work
	}
	var group errgroup.Group
	var count atomic.Int64
	start := time.Now()
	for _, work := range works {
		group.Go(func() error {
			for time.Since(start) < period && b.ctx.Err() == nil {
				if err := work(); err != nil {
					return err
				}
				count.Add(1)
			}
			return b.ctx.Err()
		})
	}
	b.must(group.Wait())
	return float64(count.Load()) / time.Since(start).Seconds()
}

// measure warms the subjects up, and then takes them in turn for each round. Some may be nil.
func (b *bench) measure(clients int, subjects ...*subject) {
	for round := range *rounds + 1 {
		for _, s := range subjects {
			switch {
			case s == nil:
			case round == 0:
				b.rate(s, clients, 2**period)
			default:
				s.rates = append(s.rates, b.rate(s, clients, *period))
			}
		}
	}
	for _, s := range subjects {
		if s != nil {
			log.Printf("  rounds: %.0f", s.rates)
		}
	}
}

func (s *subject) median() float64 {
	if s == nil {
		return 0
	}
	return slices.Sorted(slices.Values(s.rates))[len(s.rates)/2]
}

func (s *subject) String() string {
	switch rate := s.median(); {
	case s == nil:
		return "n/a"
	case rate < 10:
		return fmt.Sprintf("%.1f", rate)
	default:
		return fmt.Sprintf("%.0f", rate)
	}
}
