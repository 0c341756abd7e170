// Package remote puts HTTP services behind connections, in the protocol of docs/services.md.
//
// [Open], [Options] and [NewTransport] are for applications that read from a service.
//
// [Handler] and [Table] are for the authors of services: they make one of any source. [Source.Probe] tells
// them what a live service gets wrong, in whatever language it is written.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// Options are the settings of a [Source]. The zero value works.
type Options struct {
	// Headers go with every request, such as Authorization.
	Headers http.Header
	// Transport sends the requests; the default is [NewTransport]. Redirects are never followed.
	Transport http.RoundTripper
	// MaxReplyBytes bounds a reply, after decompression; the default is 32 MiB.
	MaxReplyBytes int64
}

// Source is a [connection.Source] and a [connection.Pinger] that reads from a service. Every column
// that it is asked for needs a Kind, and it takes neither SQL nor Query.Through.
type Source struct {
	url     string
	options Options
	client  *http.Client
	// service is the latest description. It is nil before the first, and after a failure.
	service atomic.Pointer[description]
}

// NewTransport returns the default transport, for callers that wrap it. It keeps enough idle
// connections that a busy source seldom opens one.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 128,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
	}
}

// Open returns the source for a service's URL. It sends nothing; [Source.Ping] does.
func Open(address string, options Options) (*Source, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		// The URL, and so url.Parse's error, may hold a password.
		return nil, errors.New("the URL of a service looks like https://host/path, with special characters percent-encoded")
	}
	if options.MaxReplyBytes < 0 {
		return nil, errors.New("MaxReplyBytes cannot be negative")
	}
	headers := http.Header{"Accept": {"application/json"}, "User-Agent": {"riffle"}}
	for name, values := range options.Headers.Clone() {
		for i := range values {
			values[i] = strings.TrimSpace(values[i]) // a token from a file ends with a line break
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values[i]) {
				return nil, fmt.Errorf("the header %q cannot be sent; its name needs to be one word, and its value one line", name)
			}
		}
		headers[http.CanonicalHeaderKey(name)] = values
	}
	options.Headers = headers
	options.MaxReplyBytes = cmp.Or(options.MaxReplyBytes, 32<<20)
	if options.Transport == nil {
		options.Transport = NewTransport()
	}
	refuseRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: options.Transport, CheckRedirect: refuseRedirects}
	return &Source{url: address, options: options, client: client}, nil
}

// Close drops the transport's idle connections.
func (s *Source) Close() error {
	s.client.CloseIdleConnections()
	return nil
}

// Ping implements [connection.Pinger]. It also learns afresh what the service can do.
func (s *Source) Ping(ctx context.Context) error {
	_, err := s.describe(ctx)
	return err
}

func (s *Source) describe(ctx context.Context) (*description, error) {
	var reply bytes.Buffer
	if err := s.send(ctx, http.MethodGet, nil, &reply, nil); err != nil {
		return nil, err
	}
	service, err := decodeDescription(reply.Bytes())
	s.service.Store(service)
	return service, err
}

// replyCopies counts a reply itself, its copy as a string, and the values that come of it.
const replyCopies = 3

// send makes a request, and reads its reply into a buffer. The meter, if there is one, counts the reply as it arrives.
func (s *Source) send(ctx context.Context, method string, body []byte, reply *bytes.Buffer, meter *budget.Meter) error {
	request, err := http.NewRequestWithContext(ctx, method, s.url, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	maps.Copy(request.Header, s.options.Headers)
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		// This sends no header, but lets net/http try again on an idle connection that the service has closed.
		request.Header["Idempotency-Key"] = nil
	}
	response, err := s.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return refusal(response)
	}
	var arriving io.Reader = http.MaxBytesReader(nil, response.Body, s.options.MaxReplyBytes)
	if meter != nil {
		arriving = budget.Reader(arriving, replyCopies, meter.Add)
	}
	_, err = reply.ReadFrom(arriving)
	if _, oversize := errors.AsType[*http.MaxBytesError](err); oversize {
		return badReply("its reply is over the limit of %d bytes", s.options.MaxReplyBytes)
	}
	if err != nil {
		return fmt.Errorf("reading the reply: %w", err)
	}
	return nil
}

// withoutURL drops the URL that net/http puts in its errors, since it may hold a secret.
func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

// statusError is a reply with a status other than 200. It is not a [connection.Error], whose message clients
// see, because its reason is the service's own text.
type statusError struct {
	status int
	reason string
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("the service answered %d %s", e.status, http.StatusText(e.status))
	if e.reason != "" {
		text += fmt.Sprintf(": %.300q", e.reason)
	}
	return text
}

func refusal(response *http.Response) error {
	var reply wireError
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	_ = json.Unmarshal(body, &reply) // the body may be a proxy's HTML page, and then there is no reason
	err := &statusError{response.StatusCode, reply.Error}
	switch {
	case err.status == http.StatusUnauthorized || err.status == http.StatusForbidden:
		return fmt.Errorf("%w: %w; check its headers", connection.ErrMisconfigured, err)
	case err.status == http.StatusUnprocessableEntity:
		return &connection.Error{Code: connection.BadUserInput, Message: "a source cannot use one of the given values", Cause: err}
	case err.status/100 == 3:
		return fmt.Errorf("%w; redirects are not followed, so give the final URL", err)
	}
	return err
}
