package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/query/execute"
)

const (
	// A body or a reply of up to this size counts as part of its connection, and max-connections bounds those.
	freeBody, freeReply = 4 << 10, 16 << 10
	// sendPiece is what a client must take of its reply within [budget.StalledAfter], not to count as stalled.
	sendPiece = 128 << 10
	// decodedQuery is about the most that one byte of a URL's query takes, once its variables are decoded.
	decodedQuery = 32
)

// receive reads a request's body, and charges for it as it arrives.
func receive(r *http.Request, from io.Reader, body *bytes.Buffer, account *budget.Account) error {
	conn := connOf(r)
	conn.enter(inBody)
	if r.ContentLength < 0 || r.ContentLength > freeBody {
		account.AwaitClient(conn.drop)
		defer account.AwaitClient(nil)
		from = budget.Reader(from, 2, account.Charge) // the buffer doubles
	}
	_, err := body.ReadFrom(from)
	return err
}

// decodedSize estimates what decoding JSON takes. Text is copied about three times, but an object of a few
// bytes becomes a map of hundreds. Punctuation inside strings counts too, which errs on the safe side.
func decodedSize(json []byte) int {
	const emptyMap, mapSlots, item = 48, 288, 64
	count := func(mark string) int { return bytes.Count(json, []byte(mark)) }
	objects := count("{")
	return 3*len(json) + objects*emptyMap + min(objects, count(":"))*mapSlots + (count(",")+count("["))*item
}

// clientLeft is the reply to a request whose context has ended. If its account is why, withinBudget replaces it.
func clientLeft() *reply {
	return refuse(statusClientLeft, connection.BadUserInput, "the client closed the connection before the reply")
}

// withinBudget ties a reply to its request's account. If that has failed, it returns the refusal instead.
func withinBudget(answer *reply, account *budget.Account) *reply {
	if failure, failed := errors.AsType[*budget.Error](account.Err()); failed {
		public, operation := execute.OverBudget(failure), answer.operation
		answer = refuse(http.StatusOK, public.Code, "%s", public.Message)
		answer.operation = operation
		if failure.Reason == budget.TooLarge {
			answer.executed = true
		} else {
			answer.status = http.StatusServiceUnavailable
			answer.with("Retry-After", "1")
		}
	}
	answer.account = account
	return answer
}

// sender writes a reply in pieces, so that a client that reads can be told from one that has stalled.
type sender struct {
	out  io.Writer
	conn *clientConn
	// unsent holds the reply's memory. It is nil for a small reply.
	unsent *budget.Account
}

// newSender closes a request's account, if it has one. Only the bytes that its reply holds stay charged.
func newSender(w http.ResponseWriter, r *http.Request, account *budget.Account, held int) sender {
	s := sender{out: w, conn: connOf(r)}
	if account != nil && held > freeReply {
		s.unsent = account.CloseKeeping(held)
	} else {
		account.Close()
	}
	s.progress()
	return s
}

func (s *sender) progress() {
	s.conn.enter(sending)
	if s.unsent != nil {
		s.unsent.AwaitClient(s.conn.drop)
	}
}

func (s *sender) Write(p []byte) (written int, err error) {
	for len(p)-written > sendPiece {
		n, err := s.out.Write(p[written : written+sendPiece])
		written += n
		if err != nil {
			return written, err
		}
		s.progress()
	}
	n, err := s.out.Write(p[written:])
	return written + n, err
}

func (s *sender) close() { s.unsent.Close() }
