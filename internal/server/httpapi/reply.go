package httpapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/klauspost/compress/gzip"
	"github.com/munnerz/goautoneg"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/buffer"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/server/documents"
)

const (
	mediaJSON    = "application/json"
	mediaGraphQL = "application/graphql-response+json"

	// statusClientLeft is nginx's status for a request that nobody waits for, and is for logs and metrics.
	statusClientLeft = 499
	// minCompressed is the size below which a reply takes a packet or two anyway.
	minCompressed = 2 << 10
)

// Header values that replies share, to spare each an allocation.
var (
	typeJSON    = []string{mediaJSON + "; charset=utf-8"}
	typeGraphQL = []string{mediaGraphQL + "; charset=utf-8"}
	noSniff     = []string{"nosniff"}
	noStore     = []string{"private, no-store"}
	gzipped     = []string{"gzip"}
)

// reply is the answer to a request for /graphql.
type reply struct {
	graphql.Response
	status    int
	executed  bool // only then does it have a data entry
	operation string
	headers   [][2]string
	// account, if set, is that of the request. Writing the reply closes it.
	account *budget.Account
	// stream is set if a subscription has begun. sent is true if the WebSocket library has answered.
	stream *stream
	sent   bool
}

func failed(status int, errs ...*gqlerror.Error) *reply {
	return &reply{status: status, Response: graphql.Response{Errors: errs}}
}

func refuse(status int, code connection.Code, format string, args ...any) *reply {
	return failed(status, documents.Errorf(code, format, args...))
}

// rejected answers a well-formed request that cannot be executed. Clients that know only
// application/json take any status but 200 for a failure of the network, and so do some clients of
// persisted queries.
func rejected(r *http.Request, errs ...*gqlerror.Error) *reply {
	answer := failed(http.StatusOK, errs...)
	if prefersGraphQL(r) && answer.code() != string(documents.NotFound) {
		answer.status = http.StatusBadRequest
	}
	return answer
}

func (a *reply) with(header, value string) *reply {
	a.headers = append(a.headers, [2]string{header, value})
	return a
}

// code returns the code of the first error, or "" if there is no error.
func (a *reply) code() string {
	if len(a.Errors) == 0 {
		return ""
	}
	if code, ok := a.Errors[0].Extensions["code"]; ok {
		return fmt.Sprint(code)
	}
	return string(connection.Internal)
}

func (a *reply) capErrors(limit int) {
	if omitted := len(a.Errors) - limit; omitted > 0 {
		a.Errors = a.Errors[:limit]
		if a.Extensions == nil {
			a.Extensions = map[string]any{}
		}
		a.Extensions["omittedErrors"] = omitted
	}
}

// parts returns the pieces of the body. The data is one of them as it is: json.Marshal would scan it.
func (a *reply) parts() (parts [3][]byte, err error) {
	head, data, tail := dataOpening, []byte(a.Data), closing
	if len(data) == 0 && a.executed {
		data = null
	}
	if len(a.Errors) > 0 {
		errs, err := json.Marshal(a.Errors)
		if err != nil {
			return parts, err
		}
		head = append([]byte(`{"errors":`), errs...)
		if a.executed {
			head = append(head, `,"data":`...)
		}
	}
	if len(a.Extensions) > 0 {
		extensions, err := json.Marshal(a.Extensions)
		if err != nil {
			return parts, err
		}
		tail = fmt.Appendf(nil, `,"extensions":%s}`, extensions)
	}
	return [3][]byte{head, data, tail}, nil
}

var dataOpening, null, closing = []byte(`{"data":`), []byte("null"), []byte("}")

func (a *reply) write(w http.ResponseWriter, r *http.Request) {
	parts, err := a.parts()
	if err != nil {
		a.account.Close()
		*a = *refuse(http.StatusInternalServerError, connection.Internal, "the reply's extensions cannot be written as JSON")
		a.write(w, r)
		return
	}
	header := w.Header()
	a.setHeaders(header, r)
	length := len(parts[0]) + len(parts[1]) + len(parts[2])
	held := length - len(a.Data) + cap(a.Data)
	if length >= minCompressed && acceptsGzip(r.Header.Get("Accept-Encoding")) {
		compressed := buffer.Get()
		defer buffer.Put(compressed)
		compress(compressed, parts)
		parts, length = [3][]byte{compressed.Bytes()}, compressed.Len()
		held += compressed.Cap()
		header["Content-Encoding"] = gzipped
	}
	header["Content-Length"] = []string{strconv.Itoa(length)}
	out := newSender(w, r, a.account, held)
	defer out.close()
	if conn := corkFor(r, length); conn != nil {
		defer conn.uncork(w)
	}
	w.WriteHeader(a.status)
	writeParts(&out, parts)
}

func (a *reply) setHeaders(header http.Header, r *http.Request) {
	header["Content-Type"] = typeJSON
	if prefersGraphQL(r) {
		header["Content-Type"] = typeGraphQL
	}
	header["X-Content-Type-Options"] = noSniff
	if len(a.Errors) > 0 || len(r.Header["Authorization"]) > 0 {
		header["Cache-Control"] = noStore
	}
	if r.Method == http.MethodGet {
		header.Add("Vary", "Accept, Accept-Encoding, Authorization")
	}
	for _, h := range a.headers {
		header.Add(h[0], h[1])
	}
}

// writeParts ignores errors: a buffer has none, and a client that has left cannot be told.
func writeParts(w io.Writer, parts [3][]byte) {
	for _, part := range parts {
		_, _ = w.Write(part)
	}
}

func prefersGraphQL(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	// Most clients that know the type put it first and give it no weight, which needs no parsing.
	if first, _, _ := strings.Cut(accept, ","); first == mediaGraphQL {
		return true
	}
	return strings.Contains(accept, mediaGraphQL) && goautoneg.Negotiate(accept, []string{mediaJSON, mediaGraphQL}) == mediaGraphQL
}

func acceptsGzip(acceptEncoding string) bool {
	for coding := range strings.SplitSeq(acceptEncoding, ",") {
		name, weight, weighted := strings.Cut(coding, ";")
		if strings.EqualFold(strings.TrimSpace(name), "gzip") {
			return !weighted || strings.ContainsAny(weight, "123456789")
		}
	}
	return false
}

var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for an unknown level
	return w
}}

func compress(into *bytes.Buffer, parts [3][]byte) {
	w := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(into)
	writeParts(w, parts)
	_ = w.Close() // a buffer takes everything
}
