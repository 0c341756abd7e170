package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/structkey"
	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/server/documents"
	"github.com/riffle-graphql/riffle/internal/server/telemetry"
)

// keepAlive is how often a quiet connection is written to. Proxies commonly hang up after 30 or 60 s of silence.
const keepAlive = 15 * time.Second

// Why a stream ends, other than by its schema's or its client's choice. Either way the client should come back.
var (
	errDraining = errors.New("the server is stopping; connect again")
	errExpired  = connection.Errorf(connection.Unauthenticated, "the bearer token has expired; get a new one")
)

var errParked = errors.New("the stream goes on when it has another event")

// stream is a subscription that has begun. Whoever gets one must call [transport.pump].
type stream struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	next    func() *graphql.Response
	room    *reservation
	parking *live.Parking
}

// subscribe begins a subscription. ctx is that of the request, and ends with the reply; the stream outlives it.
func (t *transport) subscribe(ctx context.Context, r *http.Request, e *edition, doc *documents.Document, p *parameters) (answer *reply) {
	if !acceptsEvents(r) {
		return refuse(http.StatusNotAcceptable, connection.BadUserInput, "a subscription needs a WebSocket, or the header Accept: %s", mediaEvents)
	}
	if err := e.documents.CheckVariables(p.Variables); err != nil {
		return rejected(r, err)
	}
	claims, expiry, bad := t.verifyLasting(r.Header.Get("Authorization"))
	if bad != nil {
		return refuse(http.StatusUnauthorized, bad.Code, "%s", bad.Message).with("WWW-Authenticate", `Bearer error="invalid_token"`)
	}
	room := &reservation{all: t.streams.unsent}
	lasting := live.WithRoom(live.WithHost(telemetry.WithRequestID(r.Context(), ctx), &t.streams.host), room)
	if claims != nil && t.WithClaims != nil {
		lasting = t.WithClaims(lasting, claims)
	}
	parking := new(live.Parking)
	lasting, cancel := context.WithCancelCause(live.WithParking(lasting, parking))
	defer func() {
		if answer == nil || answer.stream == nil { // it was refused, or has panicked
			cancel(nil)
		}
	}()
	s := &stream{ctx: lasting, cancel: cancel, room: room, parking: parking}
	if refusal := t.streams.admit(s, doc, heldBy(p, r.Header, claims), expiry); refusal != nil {
		return refusal
	}
	f := &feed{transport: t, ctx: lasting, request: r}
	f.params = graphql.RawParams{Query: doc.Text, OperationName: p.OperationName, Extensions: p.Extensions, Headers: r.Header}
	f.variables, _ = json.Marshal(p.Variables) // they were decoded from JSON
	if refusal := f.start(e, doc); refusal != nil {
		return refusal
	}
	s.next = f.next
	return &reply{status: http.StatusOK, stream: s}
}

// heldBy estimates the memory that a client's values take for as long as its subscription lasts.
func heldBy(p *parameters, header http.Header, claims map[string]any) int {
	const copies = 8 // they are decoded into maps, and are in the page's key and its queries
	return copies*len(structkey.Of(p.Variables, p.Extensions, claims)) + headerSize(header)
}

// verifyLasting verifies a token, and returns when it ends, or the zero time. It allows no leeway there: a client
// that came back with the token whose end had just closed its stream would be let in, and sent away, over and over.
func (t *transport) verifyLasting(authorization string) (claims map[string]any, expiry time.Time, bad *connection.Error) {
	if t.verifier == nil {
		return nil, expiry, nil
	}
	claims, bad = t.verifier.Verify(authorization)
	exp, ok := claims["exp"].(json.Number)
	if !ok {
		return claims, expiry, bad
	}
	const farOff = 1 << 33      // in seconds, the year 2242
	seconds, _ := exp.Float64() // the verifier has read it
	expiry = time.UnixMilli(int64(1000 * min(seconds, farOff)))
	if !time.Now().Before(expiry) {
		return nil, expiry, errExpired
	}
	return claims, expiry, nil
}

// pump sends a stream's events until it ends. It returns nil if the schema ended it, and otherwise the cause.
// An event is made only when the last has been sent, so none queue up behind a slow client. drop hangs up on it.
//
// If resume is set, pump may return errParked in place of waiting. resume is then called, to pump again.
func (t *transport) pump(s *stream, conn *clientConn, send func(*reply) error, drop, resume func()) (err error) {
	s.room.conn = conn
	defer func() {
		if !errors.Is(err, errParked) { // or another goroutine may have the stream by now
			s.room.Release()
			s.cancel(nil)
		}
	}()
	for {
		event, more := t.nextEvent(s)
		if err := context.Cause(s.ctx); err != nil {
			return err
		}
		if event == nil {
			return nil
		}
		t.streams.events.Add(1)
		if err := t.sendCharged(event, send, drop); err != nil || !more {
			return err
		}
		s.room.Release()
		if resume != nil && s.parking.Park(resume) {
			return errParked
		}
	}
}

func (t *transport) nextEvent(s *stream) (event *reply, more bool) {
	defer func() {
		if cause := recover(); cause != nil {
			event, more = failed(http.StatusOK, t.recovered(s.ctx, cause)), false
		}
	}()
	response := s.next()
	if response == nil {
		return nil, false
	}
	// No later event would make sense to a client that has missed one.
	if limit := t.Config.Limits.MaxReply; len(response.Data) > limit {
		return &reply{Response: graphql.Response{Errors: gqlerror.List{
			documents.Errorf(connection.QueryTooCostly, "the event is larger than %d bytes (max-reply); ask for fewer rows or fields", limit),
		}}}, false
	}
	event = &reply{Response: *response, executed: response.Data != nil || len(response.Errors) == 0}
	event.capErrors(t.Config.Limits.MaxErrors)
	return event, true
}

// sendCharged counts a large message against the requests' memory until its client has taken it.
func (t *transport) sendCharged(message *reply, send func(*reply) error, drop func()) error {
	if len(message.Data) > freeReply {
		_, account := t.memory.Open(context.Background())
		unsent := account.CloseKeeping(2 * cap(message.Data)) // it is copied into its frame
		defer unsent.Close()
		unsent.AwaitClient(drop)
	}
	return send(message)
}

// appendJSON appends the body of a reply.
func (a *reply) appendJSON(b []byte) []byte {
	parts, err := a.parts()
	if err != nil {
		return refuse(http.StatusInternalServerError, connection.Internal, "the reply's extensions cannot be written as JSON").appendJSON(b)
	}
	return append(append(append(b, parts[0]...), parts[1]...), parts[2]...)
}
