package auth

import (
	"crypto/ecdsa"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/riffle-graphql/riffle/internal/server/config"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// published returns a key as JSON, with some members changed.
func published(key *ecdsa.PrivateKey, id string, changes map[string]any) string {
	var members map[string]any
	if err := json.Unmarshal(must(json.Marshal(jwk(key.Public(), id, ""))), &members); err != nil {
		panic(err)
	}
	maps.Copy(members, changes)
	return string(must(json.Marshal(members)))
}

func setOf(keys ...string) string { return `{"keys": [` + strings.Join(keys, ",") + `]}` }

// following returns a verifier whose provider answers 200 with what body holds, and the verifier's log.
func following(t *testing.T, body *atomic.Value) (*Verifier, *testkit.Output) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body.Load()) }))
	t.Cleanup(server.Close)
	log := &testkit.Output{}
	v, err := New(t.Context(), config.Auth{JWKSURL: server.URL}, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	return v, log
}

func TestOddKeysSpoilNoOthers(t *testing.T) {
	const skipped = "not signed"
	for name, c := range map[string]struct {
		changes map[string]any
		refusal string
	}{
		"hexadecimal thumbprint": {map[string]any{"x5t": strings.Repeat("AB", 20), "x5c": []string{"MIIB"}}, ""},
		"certificate as text":    {map[string]any{"x5c": "MIIB"}, ""},
		"unknown operation":      {map[string]any{"key_ops": []string{"verify", "attest"}}, ""},
		"unknown type":           {map[string]any{"kty": "AKP"}, skipped},
		"unknown curve":          {map[string]any{"crv": "secp256k1"}, skipped},
		"unknown use":            {map[string]any{"use": "jwt-svid"}, skipped},
		"for key agreement":      {map[string]any{"alg": "ECDH-ES"}, skipped},
		"not on its curve":       {map[string]any{"x": "AQ"}, skipped},
		"a number for text":      {map[string]any{"y": 7}, skipped},
	} {
		t.Run(name, func(t *testing.T) {
			odd, good := newKey(), newKey()
			var body atomic.Value
			body.Store(setOf(published(odd, "odd", c.changes), published(good, "good", nil)))
			v, log := following(t, &body)
			expect(t, v, bearer(jwt.SigningMethodES256, good, "good", nil), "")
			expect(t, v, bearer(jwt.SigningMethodES256, odd, "odd", nil), c.refusal)
			// The refused token caused a second fetch, which must not log the key again.
			want := map[string]int{"": 0, skipped: 1}[c.refusal]
			if got := strings.Count(log.String(), `kid \"odd\"`); got != want {
				t.Errorf("the key is logged %d times, want %d:\n%s", got, want, log)
			}
		})
	}
}

func TestAKeyForEncryptionHidesNoKeyOfTheSameID(t *testing.T) {
	key := newKey()
	var body atomic.Value
	body.Store(setOf(published(newKey(), "both", map[string]any{"use": "enc"}), published(key, "both", nil)))
	v, _ := following(t, &body)
	expect(t, v, bearer(jwt.SigningMethodES256, key, "both", nil), "")
}

func TestARefreshWithNoUsableKeysKeepsTheOldOnes(t *testing.T) {
	key := newKey()
	for _, reply := range []string{
		setOf(), `{}`, `null`, ``, `<html>`, `{"keys": 1}`, setOf(`null`, `7`), setOf(`{"kty": "oct", "k": "c2VjcmV0"}`),
		setOf(published(key, "next", map[string]any{"use": "enc"})),
	} {
		var body atomic.Value
		body.Store(setOf(published(key, "old", nil)))
		v, log := following(t, &body)
		body.Store(reply)
		expect(t, v, bearer(jwt.SigningMethodES256, key, "next", nil), "not signed")
		expect(t, v, bearer(jwt.SigningMethodES256, key, "old", nil), "")
		if !strings.Contains(log.String(), "keeping the old ones") {
			t.Errorf("after %s, the log has only %q", reply, log)
		}
	}
}

func TestClients(t *testing.T) {
	clients := []string{"web", "https://app.example.com"}
	byClient := must(New(t.Context(), config.Auth{Secret: secret, Issuer: "issuer", Clients: clients}, quiet))
	byBoth := must(New(t.Context(), config.Auth{Secret: secret, Issuer: "issuer", Audience: "riffle", Clients: clients}, quiet))
	byAudience := must(New(t.Context(), config.Auth{Secret: secret, Issuer: "issuer", Audience: "riffle"}, quiet))
	for name, c := range map[string]struct {
		v       *Verifier
		changes jwt.MapClaims
		refusal string
	}{
		"Cognito":                  {byClient, jwt.MapClaims{"aud": nil, "client_id": "web"}, ""},
		"Clerk":                    {byClient, jwt.MapClaims{"aud": nil, "azp": "https://app.example.com"}, ""},
		"other client":             {byClient, jwt.MapClaims{"aud": nil, "client_id": "Web"}, "another client"},
		"client_id decides":        {byClient, jwt.MapClaims{"aud": nil, "client_id": "other", "azp": "web"}, "another client"},
		"a list of clients":        {byClient, jwt.MapClaims{"aud": nil, "azp": []string{"web"}}, "another client"},
		"no client":                {byClient, jwt.MapClaims{"aud": nil}, "lacks a client_id or azp"},
		"other issuer":             {byClient, jwt.MapClaims{"aud": nil, "azp": "web", "iss": "other"}, "another issuer"},
		"for another API":          {byClient, jwt.MapClaims{"aud": "billing", "azp": "web"}, "no jwt-audience"},
		"both match":               {byBoth, jwt.MapClaims{"azp": "web"}, ""},
		"only the audience":        {byBoth, jwt.MapClaims{"azp": "other"}, "another client"},
		"only the client":          {byBoth, jwt.MapClaims{"aud": nil, "azp": "web"}, "iss or aud"},
		"a client is not audience": {byAudience, jwt.MapClaims{"aud": nil, "client_id": "riffle", "azp": "riffle"}, "iss or aud"},
	} {
		t.Run(name, func(t *testing.T) {
			header := withSecret(c.changes)
			expect(t, c.v, header, c.refusal)
			expect(t, c.v, header, c.refusal) // perhaps from memory
		})
	}
}
