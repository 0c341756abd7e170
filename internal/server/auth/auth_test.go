package auth

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/server/config"
)

const secret = "a secret of at least thirty-two characters"

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bearer signs good claims with some changes, of which nil removes a claim.
func bearer(method jwt.SigningMethod, key any, keyID string, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"sub": "ada", "iss": "issuer", "aud": "riffle", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(method, claims)
	if keyID != "" {
		token.Header["kid"] = keyID
	}
	return "Bearer " + must(token.SignedString(key))
}

func withSecret(changes jwt.MapClaims) string {
	return bearer(jwt.SigningMethodHS256, []byte(secret), "", changes)
}

// expect checks that a header is accepted, or refused with a message that holds refusal.
func expect(t *testing.T, v *Verifier, header, refusal string) {
	t.Helper()
	claims, err := v.Verify(header)
	switch {
	case refusal == "" && (err != nil || claims["sub"] != "ada"):
		t.Errorf("got %v, %v; want the claims", claims, err)
	case refusal != "" && (claims != nil || err == nil || err.Code != connection.Unauthenticated || !strings.Contains(err.Message, refusal)):
		t.Errorf("got %v, %v; want a refusal with %q", claims, err, refusal)
	}
}

func TestSecret(t *testing.T) {
	v := must(New(t.Context(), config.Auth{Secret: secret, Issuer: "issuer", Audience: "riffle"}, quiet))
	in := func(d time.Duration) int64 { return time.Now().Add(d).Unix() }
	for name, c := range map[string]struct{ header, refusal string }{
		"good":               {withSecret(nil), ""},
		"lower-case scheme":  {"bearer  " + strings.TrimPrefix(withSecret(nil), "Bearer "), ""},
		"HS512":              {bearer(jwt.SigningMethodHS512, []byte(secret), "", nil), ""},
		"one of audiences":   {withSecret(jwt.MapClaims{"aud": []string{"other", "riffle"}}), ""},
		"expired":            {withSecret(jwt.MapClaims{"exp": in(-time.Hour)}), "expired"},
		"no expiry":          {withSecret(jwt.MapClaims{"exp": nil}), "exp claim"},
		"expiry as text":     {withSecret(jwt.MapClaims{"exp": "never"}), "exp claim"},
		"not yet":            {withSecret(jwt.MapClaims{"nbf": in(time.Hour)}), "not valid yet"},
		"other issuer":       {withSecret(jwt.MapClaims{"iss": "other"}), "another issuer"},
		"no issuer":          {withSecret(jwt.MapClaims{"iss": nil}), "iss or aud"},
		"other audience":     {withSecret(jwt.MapClaims{"aud": "other"}), "another audience"},
		"no audience":        {withSecret(jwt.MapClaims{"aud": nil}), "iss or aud"},
		"other secret":       {bearer(jwt.SigningMethodHS256, []byte(secret+"!"), "", nil), "not signed"},
		"unsigned":           {bearer(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil), "not signed"},
		"another scheme":     {"Basic YTpi", `"Bearer"`},
		"not a token at all": {"Bearer undefined", "not a JWT"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, v, c.header, c.refusal)
			expect(t, v, c.header, c.refusal) // now perhaps from memory
		})
	}
	if claims, err := v.Verify(""); claims != nil || err != nil {
		t.Errorf("no header gave %v, %v; want an anonymous caller", claims, err)
	}
}

func TestLargeIntegersStayExact(t *testing.T) {
	v := must(New(t.Context(), config.Auth{Secret: secret}, quiet))
	claims, err := v.Verify(withSecret(jwt.MapClaims{"org": uint64(1<<63 + 1)}))
	if err != nil || claims["org"] != json.Number("9223372036854775809") {
		t.Errorf("got %#v, %v", claims["org"], err)
	}
}

func TestRememberedTokenStillExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := must(New(t.Context(), config.Auth{Secret: secret}, quiet))
		header := withSecret(jwt.MapClaims{"exp": time.Now().Add(5 * time.Second).Unix()})
		expect(t, v, header, "")
		time.Sleep(4*time.Second + leeway)
		expect(t, v, header, "")
		time.Sleep(2 * time.Second)
		expect(t, v, header, "expired")
	})
}

// provider serves a JWK set.
type provider struct {
	*httptest.Server
	mu      sync.Mutex
	set     jwkset.JWKSMarshal
	down    bool
	fetches int
}

func newProvider(t *testing.T) *provider {
	p := &provider{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(20 * time.Millisecond) // so that tokens arrive during a fetch
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.fetches++; p.down {
			w.WriteHeader(http.StatusBadGateway)
		}
		_ = json.NewEncoder(w).Encode(p.set)
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *provider) publish(keys ...jwkset.JWKMarshal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.set.Keys = keys
}

func (p *provider) verifier(t *testing.T) *Verifier {
	return must(New(t.Context(), config.Auth{JWKSURL: p.URL, Issuer: "issuer", Audience: "riffle"}, quiet))
}

func jwk(key any, id string, use jwkset.USE) jwkset.JWKMarshal {
	return must(jwkset.NewJWKFromKey(key, jwkset.JWKOptions{
		Metadata: jwkset.JWKMetadataOptions{KID: id, USE: use}, Marshal: jwkset.JWKMarshalOptions{Private: true},
	})).Marshal()
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func TestKeySet(t *testing.T) {
	rsaKey, ecKey, encrypting := must(rsa.GenerateKey(rand.Reader, 2048)), newKey(), newKey()
	edKey := ed25519.NewKeyFromSeed([]byte(secret[:ed25519.SeedSize]))
	p := newProvider(t)
	p.publish(jwk(rsaKey.Public(), "rsa", jwkset.UseSig), jwk(ecKey.Public(), "ec", ""), jwk(edKey.Public(), "ed", ""),
		jwk(encrypting.Public(), "enc", jwkset.UseEnc), jwk([]byte(secret), "shared", ""))
	v := p.verifier(t)
	for name, c := range map[string]struct{ header, refusal string }{
		"RS256":              {bearer(jwt.SigningMethodRS256, rsaKey, "rsa", nil), ""},
		"PS256":              {bearer(jwt.SigningMethodPS256, rsaKey, "rsa", nil), ""},
		"ES256":              {bearer(jwt.SigningMethodES256, ecKey, "ec", nil), ""},
		"EdDSA":              {bearer(jwt.SigningMethodEdDSA, edKey, "ed", nil), ""},
		"no key ID":          {bearer(jwt.SigningMethodES256, ecKey, "", nil), ""},
		"other key":          {bearer(jwt.SigningMethodES256, newKey(), "ec", nil), "not signed"},
		"key for encryption": {bearer(jwt.SigningMethodES256, encrypting, "enc", nil), "not signed"},
		"published secret":   {bearer(jwt.SigningMethodHS256, []byte(secret), "shared", nil), "not signed"},
		"other audience":     {bearer(jwt.SigningMethodES256, ecKey, "ec", jwt.MapClaims{"aud": "other"}), "another audience"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, v, c.header, c.refusal) })
	}
}

func TestRotationRefusesNoGoodToken(t *testing.T) {
	old, next, p := newKey(), newKey(), newProvider(t)
	p.publish(jwk(old.Public(), "old", ""))
	v := p.verifier(t)
	p.publish(jwk(next.Public(), "next", ""))
	var callers sync.WaitGroup
	for i := range 16 {
		callers.Go(func() { expect(t, v, bearer(jwt.SigningMethodES256, next, "next", jwt.MapClaims{"jti": i}), "") })
	}
	callers.Wait()
	expect(t, v, bearer(jwt.SigningMethodES256, old, "old", nil), "not signed")
}

func TestUnknownKeysNeitherFloodTheProviderNorLoseTheKeys(t *testing.T) {
	key, p := newKey(), newProvider(t)
	p.publish(jwk(key.Public(), "good", ""))
	v, start := p.verifier(t), time.Now()
	p.mu.Lock()
	p.down = true
	p.mu.Unlock()
	for i := range 30 {
		expect(t, v, bearer(jwt.SigningMethodES256, key, fmt.Sprint("unknown", i), nil), "not signed")
	}
	expect(t, v, bearer(jwt.SigningMethodES256, key, "good", nil), "")
	p.mu.Lock()
	defer p.mu.Unlock()
	if most := 2 + int(time.Since(start)/unknownKeyEvery); p.fetches < 2 || p.fetches > most {
		t.Errorf("%d fetches, want 2 to %d", p.fetches, most)
	}
}

func TestUnusableKeySetStopsStartUp(t *testing.T) {
	empty, down := newProvider(t), newProvider(t)
	down.down = true
	rude := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer rude.Close()
	for address, want := range map[string]string{empty.URL: "holds no keys", down.URL: "502", rude.URL: "cannot read the keys"} {
		_, err := New(t.Context(), config.Auth{JWKSURL: address + "/keys?code=hunter2"}, quiet)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q without the URL", err, want)
		}
	}
}
