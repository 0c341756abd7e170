package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// client sends one request after another. It is as light as can be, since it shares the cores with the servers.
type client struct {
	conn   net.Conn
	reader *bufio.Reader
	reply  bytes.Buffer
}

func (s *server) dial() (*client, error) {
	conn, err := net.Dial("tcp", s.address)
	return &client{conn: conn, reader: bufio.NewReaderSize(conn, 64<<10)}, err
}

// request returns the bytes that ask for the page after a cursor, if there is one.
func (s *server) request(query, after string) []byte {
	variables := map[string]string{}
	if after != "" {
		variables["after"] = after
	}
	body, _ := json.Marshal(map[string]any{"query": query, "variables": variables}) // strings cannot fail
	return fmt.Appendf(nil, "POST /graphql HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", s.address, len(body), body)
}

func (c *client) call(request []byte) ([]byte, error) {
	if _, err := c.conn.Write(request); err != nil {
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
	c, err := s.dial()
	if err != nil {
		return nil, err
	}
	defer c.conn.Close()
	reply, err := c.call(s.request(query, after))
	if err != nil {
		return nil, err
	}
	return reply, s.checkSuccess(reply)
}

func (s *server) checkSuccess(reply []byte) error {
	if !bytes.HasPrefix(reply, []byte(`{"data":`)) || bytes.Contains(reply, []byte(`"errors":`)) {
		return fmt.Errorf("%s answered: %.500s", s.name, reply)
	}
	return nil
}

// page is one request of a workload, to one server.
type page struct {
	request []byte
	// checkRows judges the first reply. Every later one must be the same to the byte.
	checkRows func(reply []byte) error
	reply     []byte
}

func (p *page) check(s *server, reply []byte) error {
	if p.reply != nil {
		if !bytes.Equal(reply, p.reply) {
			return fmt.Errorf("%s gave another reply under load: %.500s", s.name, reply)
		}
		return nil
	}
	p.reply = bytes.Clone(reply)
	if err := s.checkSuccess(reply); err != nil || p.checkRows == nil {
		return err
	}
	return p.checkRows(reply)
}

// asking is a server that is asked for these pages.
func asking(s *server, pages []page) *subject {
	return &subject{pages: len(pages), open: func() (func(int) error, func(), error) {
		c, err := s.dial()
		return func(i int) error {
			reply, err := c.call(pages[i].request)
			if err != nil {
				return err
			}
			return pages[i].check(s, reply)
		}, func() { _ = c.conn.Close() }, err
	}}
}

// bareSQL runs prepared statements, and reads their rows without decoding them. Each page has its parameters.
func (b *bench) bareSQL(script string, parameters [][][]byte) *subject {
	texts := strings.Split(strings.TrimRight(script, ";\n"), ";\n")
	return &subject{pages: len(parameters), open: func() (func(int) error, func(), error) {
		conn, err := pgconn.Connect(b.ctx, b.postgres)
		statements := make([]*pgconn.StatementDescription, len(texts))
		for i := 0; i < len(texts) && err == nil; i++ {
			statements[i], err = conn.Prepare(b.ctx, fmt.Sprint(i), texts[i], nil)
		}
		return func(page int) error {
			for _, s := range statements {
				if _, err := conn.ExecPrepared(context.Background(), s.Name, parameters[page][:len(s.ParamOIDs)], nil, []int16{1}).Close(); err != nil {
					return err
				}
			}
			return nil
		}, func() { _ = conn.Close(b.ctx) }, err
	}}
}
