package httpapi

import (
	"context"
	"fmt"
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
	"github.com/riffle-graphql/riffle/internal/server/config"
)

const (
	// bucketBytes holds some 60,000 callers. One who is forgotten starts again with a full burst.
	bucketBytes = 16 << 20
	bucketSize  = 96
	// ipv6Site is the prefix that one subscriber usually gets, and can draw addresses from at will.
	ipv6Site = 64
)

// identify verifies the caller's token and counts the request against the caller's rate.
func (t *transport) identify(ctx context.Context, r *http.Request) (context.Context, *reply) {
	var claims map[string]any
	var bad *connection.Error
	if t.verifier != nil {
		claims, bad = t.verifier.Verify(r.Header.Get("Authorization"))
	}
	// A bad token counts against its address.
	if t.rates != nil {
		if wait := t.rates.take(t.rates.caller(r, claims)); wait > 0 {
			seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
			return ctx, refuse(http.StatusTooManyRequests, connection.RateLimited,
				"more than %v requests a second (rate-limit); try again in %s s", t.rates.limit, seconds).with("Retry-After", seconds)
		}
	}
	if bad != nil {
		t.Logger.DebugContext(ctx, "token refused", "reason", bad.Message)
		return ctx, refuse(http.StatusUnauthorized, bad.Code, "%s", bad.Message).with("WWW-Authenticate", `Bearer error="invalid_token"`)
	}
	if claims != nil && t.WithClaims != nil {
		ctx = t.WithClaims(ctx, claims)
	}
	return ctx, nil
}

// rates keeps a token bucket for each caller.
type rates struct {
	limit   rate.Limit
	burst   int
	proxies []netip.Prefix

	mu      sync.Mutex
	buckets *lru.Cache[*rate.Limiter]
}

// newRates returns nil if there is no limit.
func newRates(c *config.Config) *rates {
	if c.Limits.Rate == 0 {
		return nil
	}
	return &rates{
		limit: rate.Limit(c.Limits.Rate), burst: c.Limits.RateBurst, proxies: c.HTTP.TrustedProxies,
		buckets: lru.New[*rate.Limiter](bucketBytes),
	}
}

// take returns 0 if the caller may go on, or else how long to wait.
func (r *rates) take(caller string) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	bucket, ok := r.buckets.Get(caller)
	if !ok {
		bucket = rate.NewLimiter(r.limit, r.burst)
		r.buckets.Add(caller, bucket, bucketSize)
	}
	now := time.Now()
	reservation := bucket.ReserveN(now, 1)
	wait := reservation.DelayFrom(now)
	if wait > 0 {
		reservation.CancelAt(now)
	}
	return wait
}

// caller names the token's subject, or else the client's address.
func (r *rates) caller(request *http.Request, claims map[string]any) string {
	if subject := claims["sub"]; subject != nil && subject != "" {
		return fmt.Sprint("sub ", subject)
	}
	address := clientAddress(request, r.proxies)
	if address.Is6() {
		return netip.PrefixFrom(address, ipv6Site).Masked().String()
	}
	return address.String()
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
