package httpapi

import (
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const secret = "a secret of at least thirty-two characters"

func bearer(subject string) string {
	claims := jwt.MapClaims{"sub": subject, "org": 1<<53 + 1, "exp": time.Now().Add(time.Hour).Unix()}
	return "Bearer " + must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret)))
}

func TestNoOriginIsAllowedUnlessConfigured(t *testing.T) {
	const app, allowed = "https://app.example.com", "Access-Control-Allow-Origin"
	preflight := func(s *running, origin string) received {
		return s.send(http.MethodOptions, "/graphql", "", "Origin", origin,
			"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type")
	}
	closed := start(t, nil)
	preflight(closed, app).has(allowed, "")
	closed.query("{ echo }", "Origin", app).has(allowed, "")

	open := start(t, func(o *Options) { o.Config.HTTP.CORSOrigins = []string{app} })
	preflight(open, app).is(204).has(allowed, app).has("Access-Control-Allow-Headers", "authorization,content-type")
	preflight(open, "https://other.example").has(allowed, "")
	open.query("{ echo }", "Origin", app).has(allowed, app).has("Access-Control-Expose-Headers", "Link, Retry-After, X-Request-Id")
}

func TestHostIsCheckedOnLoopbackOrWhenNamed(t *testing.T) {
	local := start(t, nil)
	for _, host := range []string{"localhost:1", "LOCALHOST.", "app.localhost", "127.0.0.1", "[::1]:8080"} {
		local.query("{ echo }", "Host", host).is(200)
	}
	for _, host := range []string{"other.example", "localhost.other.example:8080", "127.0.0.1.other.example"} {
		local.query("{ echo }", "Host", host).is(403, "--allowed-host")
		local.send(http.MethodGet, "/metrics", "", "Host", host).is(403)
	}
	public := start(t, func(o *Options) { o.Config.HTTP.Listen = ":8080" })
	public.query("{ echo }", "Host", "other.example").is(200)
	named := start(t, func(o *Options) { o.Config.HTTP.Listen, o.Config.HTTP.AllowedHosts = ":8080", []string{"api.example"} })
	named.query("{ echo }", "Host", "API.example:443").is(200)
	named.query("{ echo }", "Host", "other.example").is(403)
}

func TestTokensReachTheSchemaButNotTheLog(t *testing.T) {
	s := start(t, func(o *Options) { o.Config.Auth.Secret, o.Config.Log.Requests = secret, true })
	token := bearer("ada")
	s.query("query Mine { claims }", "Authorization", token).is(200, `"org":9007199254740993`).has("Cache-Control", "private, no-store")
	s.query(`{ claims echo(value: "hunter2") }`).is(200, `"claims":null`)
	s.query("{ claims }", "Authorization", token+"x").is(401, "UNAUTHENTICATED").has("WWW-Authenticate", `Bearer error="invalid_token"`)
	s.client.CloseIdleConnections()
	s.stop()
	err, log := s.stopped(), s.log.String()
	if err != nil || !strings.Contains(log, `"operation":"Mine","status":200`) || strings.Contains(log, token[len(token)-20:]) || strings.Contains(log, "hunter2") {
		t.Errorf("%v; the log is %s", err, log)
	}
}

func TestRateIsLimitedForEachCaller(t *testing.T) {
	limited := func(proxies ...netip.Prefix) *running {
		return start(t, func(o *Options) {
			o.Config.Limits.Rate, o.Config.Limits.RateBurst, o.Config.Auth.Secret, o.Config.HTTP.TrustedProxies = 0.001, 1, secret, proxies
		})
	}
	const forwarded = "X-Forwarded-For"
	direct := limited()
	direct.query("{ echo }").is(200)
	for range 2 { // a refusal does not lengthen the wait
		wait := direct.query("{ echo }", forwarded, "192.0.2.1").is(429, "RATE_LIMITED").header.Get("Retry-After")
		if seconds, _ := strconv.Atoi(wait); seconds < 500 || seconds > 1000 {
			t.Errorf("Retry-After is %q, want what is left of 1000 s", wait)
		}
	}
	direct.query("{ echo }", "Authorization", "Bearer bad").is(429)
	direct.query("{ echo }", "Authorization", bearer("ada")).is(200)
	direct.query("{ echo }", "Authorization", bearer("bob")).is(200)
	direct.query("{ echo }", "Authorization", bearer("ada")).is(429)
	direct.send(http.MethodGet, "/healthz", "").is(200)

	proxied := limited(netip.MustParsePrefix("127.0.0.0/8"))
	proxied.query("{ echo }", forwarded, "192.0.2.1").is(200)
	proxied.query("{ echo }", forwarded, "192.0.2.2").is(200)
	proxied.query("{ echo }", forwarded, "192.0.2.3, 192.0.2.1").is(429)
	proxied.query("{ echo }", forwarded, "2001:db8::1").is(200)
	proxied.query("{ echo }", forwarded, "2001:db8::2").is(429)
}

// FuzzForwardedFor checks that nothing which a client writes changes the address that its proxies saw.
func FuzzForwardedFor(f *testing.F) {
	for _, forged := range []string{"", "10.0.0.9", "unknown, [::1]:80,", "198.51.100.1"} {
		f.Add(forged)
	}
	proxies, want := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}, netip.MustParseAddr("192.0.2.1")
	f.Fuzz(func(t *testing.T, forged string) {
		for _, r := range []*http.Request{
			{RemoteAddr: "192.0.2.1:1", Header: http.Header{"X-Forwarded-For": {forged}}},
			{RemoteAddr: "10.0.0.1:1", Header: http.Header{"X-Forwarded-For": {forged + ", 192.0.2.1, 10.0.0.2"}}},
			{RemoteAddr: "[::ffff:10.0.0.1]:1", Header: http.Header{"X-Forwarded-For": {forged, "192.0.2.1:5000"}}},
		} {
			if got := clientAddress(r, proxies); got != want {
				t.Errorf("%s with %q is taken for %v", r.RemoteAddr, r.Header, got)
			}
		}
	})
}

func TestExcessIsShedAndTheServerRecovers(t *testing.T) {
	s := start(t, func(o *Options) { o.Config.Limits.MaxInFlight = 2 })
	// A client that is slow to send its body takes no place.
	slow := s.dial()
	must(slow.Write([]byte("POST /graphql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{")))
	var admitted sync.WaitGroup
	for range 2 {
		admitted.Go(func() { s.query("{ wait }").is(200, `"wait":1`) })
		<-s.entered
	}
	for range 20 {
		s.query("{ echo }").is(503, "RATE_LIMITED", "max-in-flight").has("Retry-After", "1")
	}
	s.send(http.MethodGet, "/readyz", "").is(200)
	close(s.release)
	admitted.Wait()
	s.query("{ echo }").is(200)
}
