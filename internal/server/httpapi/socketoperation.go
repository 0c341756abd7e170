package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/buffer"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// socketOperation is a query, a mutation or a subscription on a socket.
type socketOperation struct {
	socket *socket
	id     string
	ctx    context.Context
	cancel context.CancelFunc
	// streams is true once it has turned out to be a subscription. Its own goroutine sets it, under the socket's lock.
	streams bool
}

// start begins an operation, and reports whether the socket is still open.
func (s *socket) start(m message) bool {
	o := &socketOperation{socket: s, id: m.ID}
	limit := s.Config.Limits.MaxSocketOperations
	s.mu.Lock()
	initialised, taken, full := s.initialised, s.operations[m.ID] != nil, len(s.operations) >= limit
	if initialised && !taken && !full && !s.draining {
		o.ctx, o.cancel = context.WithCancel(s.ctx)
		s.operations[m.ID] = o
		s.review()
		go o.run(m.Payload)
	}
	s.mu.Unlock()
	switch {
	case !initialised:
		s.close(closeNoInit, "Unauthorized")
		return false
	case taken:
		s.close(closeIDTaken, "Subscriber for "+m.ID+" already exists")
		return false
	case full:
		return s.write(o.errorMessage(refuse(http.StatusTooManyRequests, connection.RateLimited,
			"this connection has %d operations already (max-socket-operations); end some, or open another", limit))) == nil
	}
	return true
}

// stop ends an operation at its client's word. The client may then use the ID again.
func (s *socket) stop(id string) {
	s.mu.Lock()
	o := s.operations[id]
	s.mu.Unlock()
	if o != nil {
		o.cancel()
		o.retire()
	}
}

// retire takes the operation off its socket, and reports whether it was still on it.
func (o *socketOperation) retire() bool {
	s := o.socket
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.operations[o.id] != o {
		return false
	}
	delete(s.operations, o.id)
	if o.streams {
		s.subscriptions--
	}
	s.review()
	return true
}

func (o *socketOperation) run(payload []byte) {
	s := o.socket
	r := s.request.WithContext(graphql.StartOperationTrace(o.ctx))
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(payload)), int64(len(payload))
	stream := s.transport.serve(nil, r, func(a *reply) {
		r.Body = http.NoBody // which is not charged for any more
		o.answer(a)
	})
	if stream == nil {
		o.cancel()
		return
	}
	s.mu.Lock()
	if s.operations[o.id] == o {
		o.streams = true
		s.subscriptions++
		s.review()
	}
	s.mu.Unlock()
	o.pump(stream)
}

func (o *socketOperation) pump(stream *stream) {
	s := o.socket
	switch err := s.pump(stream, s.client, o.next, s.drop, func() { o.pump(stream) }); {
	case errors.Is(err, errParked):
		return
	case err == nil:
		o.complete()
	case errors.Is(err, errExpired):
		s.close(closeForbidden, errExpired.Message)
	}
	o.cancel()
}

// answer sends the reply to anything but a subscription that has begun.
func (o *socketOperation) answer(a *reply) {
	a.account.Close()
	switch {
	case a.stream != nil || o.ctx.Err() != nil:
	case a.status == http.StatusUnauthorized:
		o.socket.close(closeForbidden, a.Errors[0].Message)
	case !a.executed:
		o.finish(o.errorMessage(a))
	case o.socket.sendCharged(a, o.next, o.socket.drop) == nil:
		o.complete()
	}
}

func (o *socketOperation) opening(b []byte, kind string) []byte {
	return scalar.AppendString(append(b, `{"type":"`+kind+`","id":`...), o.id)
}

func (o *socketOperation) next(result *reply) error {
	memory := buffer.Get()
	defer buffer.Put(memory)
	memory.Grow(len(result.Data) + 128)
	text := append(o.opening(memory.AvailableBuffer(), "next"), `,"payload":`...)
	text = append(result.appendJSON(text), '}')
	if err := o.awaitTurn(); err != nil {
		return err
	}
	defer o.endTurn()
	return o.socket.write(text)
}

func (o *socketOperation) complete() { o.finish(append(o.opening(nil, "complete"), '}')) }

// finish sends an operation's last message. It frees the ID just before, since the client may use it again at once.
func (o *socketOperation) finish(text []byte) {
	if o.awaitTurn() != nil {
		return
	}
	defer o.endTurn()
	if o.retire() {
		_ = o.socket.write(text) // a failed write closes the socket
	}
}

func (o *socketOperation) errorMessage(refusal *reply) []byte {
	errs, _ := json.Marshal(refusal.Errors) // Riffle's own refusals hold only text
	text := append(o.opening(nil, "error"), `,"payload":`...)
	return append(append(text, errs...), '}')
}

// awaitTurn waits until no other operation is writing. Meanwhile this one keeps its place on the socket, or else has
// been stopped and waits no more. So a client that does not read cannot pile up replies.
func (o *socketOperation) awaitTurn() error {
	s := o.socket
	select {
	case s.turn <- struct{}{}:
		return nil
	default:
	}
	// One small reply counts as part of the connection, and a small event as part of its subscription.
	if !o.streams {
		_, account := s.memory.Open(context.Background())
		waiting := account.CloseKeeping(2 * freeReply)
		defer waiting.Close()
		waiting.AwaitClient(s.drop)
	}
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-o.ctx.Done():
		return o.ctx.Err()
	}
}

func (o *socketOperation) endTurn() { <-o.socket.turn }
