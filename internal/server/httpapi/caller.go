package httpapi

import (
	"context"
	"math"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/lru"
	"github.com/riffle-graphql/riffle/internal/query/guard"
	"github.com/riffle-graphql/riffle/internal/server/config"
)

const (
	// bucketBytes holds some 60,000 callers. One who is forgotten starts again with a full burst.
	bucketBytes = 16 << 20
	bucketSize  = 96
	// ipv6Site is the prefix that one subscriber usually gets, and can draw addresses from at will.
	ipv6Site = 64
	// workPerRequest is the time of the sources that one request of the rate pays for. An ordinary page needs far less.
	workPerRequest = 100 * time.Millisecond
)

// identify verifies the caller's token and counts the request against the caller's rate. It returns the context
// to serve the request in, or a refusal.
func (t *transport) identify(ctx context.Context, r *http.Request) (*guard.Request, *reply) {
	var claims map[string]any
	var bad *connection.Error
	if t.verifier != nil {
		claims, bad = t.verifier.Verify(r.Header.Get("Authorization"))
	}
	// A bad token counts against its address.
	caller := callerOf(r, claims, t.Config.HTTP.TrustedProxies)
	if t.rates != nil {
		if wait := t.rates.take(caller); wait > 0 {
			seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
			return nil, refuse(http.StatusTooManyRequests, connection.RateLimited,
				"more than %v requests a second (rate-limit), where a costly one counts as several; try again in %s s", t.rates.limit, seconds).with("Retry-After", seconds)
		}
	}
	if bad != nil {
		t.Logger.DebugContext(ctx, "token refused", "reason", bad.Message)
		return nil, refuse(http.StatusUnauthorized, bad.Code, "%s", bad.Message).with("WWW-Authenticate", `Bearer error="invalid_token"`)
	}
	if claims != nil && t.WithClaims != nil {
		ctx = t.WithClaims(ctx, claims)
	}
	return guard.NewRequest(ctx, caller), nil
}

// settle charges a finished request for the work that it caused, beyond the one request that identify counted.
func (t *transport) settle(request *guard.Request) {
	if extra := int(request.Work()/workPerRequest) - 1; extra > 0 && t.rates != nil {
		t.rates.charge(request.Caller(), extra)
	}
}

// rates keeps a token bucket for each caller.
type rates struct {
	limit rate.Limit
	burst int

	mu      sync.Mutex
	buckets *lru.Cache[*rate.Limiter]
}

// newRates returns nil if there is no limit.
func newRates(c *config.Config) *rates {
	if c.Limits.Rate == 0 {
		return nil
	}
	return &rates{
		limit: rate.Limit(c.Limits.Rate), burst: c.Limits.RateBurst,
		buckets: lru.New[*rate.Limiter](bucketBytes),
	}
}

// take returns 0 if the caller may go on, or else how long to wait.
func (r *rates) take(caller guard.Caller) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	bucket := r.bucket(caller)
	now := time.Now()
	reservation := bucket.ReserveN(now, 1)
	wait := reservation.DelayFrom(now)
	if wait > 0 {
		reservation.CancelAt(now)
	}
	return wait
}

// charge takes requests from a caller's bucket, which may go into debt.
func (r *rates) charge(caller guard.Caller, requests int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	bucket, now := r.bucket(caller), time.Now()
	// A limiter takes at most its burst at once.
	for ; requests > 0; requests -= r.burst {
		bucket.ReserveN(now, min(requests, r.burst))
	}
}

func (r *rates) bucket(caller guard.Caller) *rate.Limiter {
	key := "sub " + caller.Subject
	if caller.Subject == "" {
		key = caller.Address.String()
	}
	bucket, ok := r.buckets.Get(key)
	if !ok {
		bucket = rate.NewLimiter(r.limit, r.burst)
		r.buckets.Add(key, bucket, bucketSize)
	}
	return bucket
}

// callerOf returns the token's subject, or else the client's address.
func callerOf(r *http.Request, claims map[string]any, proxies []netip.Prefix) guard.Caller {
	if caller := guard.CallerOf(claims); caller.Subject != "" {
		return caller
	}
	address := clientAddress(r, proxies)
	if address.Is6() {
		address = netip.PrefixFrom(address, ipv6Site).Masked().Addr()
	}
	return guard.Caller{Address: address}
}

// clientAddress follows X-Forwarded-For back from the peer for as long as a trusted proxy wrote it.
// Whatever lies further left, the client may have written itself.
func clientAddress(r *http.Request, proxies []netip.Prefix) netip.Addr {
	address := parseAddress(r.RemoteAddr)
	hops := strings.Join(r.Header["X-Forwarded-For"], ",")
	for hops != "" && slices.ContainsFunc(proxies, func(p netip.Prefix) bool { return p.Contains(address) }) {
		comma := strings.LastIndexByte(hops, ',')
		previous := parseAddress(strings.TrimSpace(hops[comma+1:]))
		if !previous.IsValid() {
			break
		}
		address, hops = previous, hops[:max(comma, 0)]
	}
	return address
}

// parseAddress takes an address with or without a port, and returns the zero Addr for anything else.
func parseAddress(s string) netip.Addr {
	withPort, err := netip.ParseAddrPort(s)
	address := withPort.Addr()
	if err != nil {
		address, _ = netip.ParseAddr(s)
	}
	return address.Unmap().WithZone("")
}
