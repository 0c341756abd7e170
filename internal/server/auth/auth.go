// Package auth verifies bearer tokens: JWTs signed with a shared secret, or with a key of a JWK set.
package auth

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/lru"
	"github.com/riffle-graphql/riffle/internal/server/config"
)

const (
	// leeway allows for clocks that differ between the issuer and this server.
	leeway = 30 * time.Second
	// A signature costs more to check than a page does to serve, so a good token is remembered.
	// The time is short because it delays the withdrawal of a key.
	rememberFor   = time.Minute
	rememberBytes = 8 << 20
	// claimsPerByte is about the memory that decoded claims take for each byte of their token.
	claimsPerByte = 4
)

// A key set never gets the HMAC algorithms, or its public keys would work as secrets.
var (
	secretAlgorithms = []string{"HS256", "HS384", "HS512"}
	keySetAlgorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
)

// Verifier checks tokens. It is safe for concurrent use.
type Verifier struct {
	settings config.Auth
	parser   *jwt.Parser
	key      jwt.Keyfunc
	known    *lru.Cache[verified]
}

type verified struct {
	claims map[string]any
	until  time.Time
}

// New returns a Verifier for settings that are enabled. With a JWKS URL it fetches the keys now, and
// keeps them fresh until ctx ends.
func New(ctx context.Context, settings config.Auth, logger *slog.Logger) (*Verifier, error) {
	v := &Verifier{settings: settings, known: lru.New[verified](rememberBytes)}
	algorithms := secretAlgorithms
	switch {
	case settings.JWKSURL != "":
		var err error
		if v.key, err = followKeySet(ctx, settings.JWKSURL, logger); err != nil {
			return nil, err
		}
		algorithms = keySetAlgorithms
	case settings.Secret != "":
		secret := []byte(settings.Secret)
		v.key = func(*jwt.Token) (any, error) { return secret, nil }
	default:
		return nil, errors.New("auth: neither a secret nor a JWKS URL is set")
	}
	options := []jwt.ParserOption{
		jwt.WithValidMethods(algorithms), jwt.WithExpirationRequired(), jwt.WithLeeway(leeway), jwt.WithJSONNumber(),
	}
	if settings.Issuer != "" {
		options = append(options, jwt.WithIssuer(settings.Issuer))
	}
	if settings.Audience != "" {
		options = append(options, jwt.WithAudience(settings.Audience))
	}
	v.parser = jwt.NewParser(options...)
	return v, nil
}

// Verify returns the claims of the token in an Authorization header, with numbers as json.Number.
// Requests share the map, so it must not be changed. An empty header has no claims.
func (v *Verifier) Verify(authorization string) (map[string]any, *connection.Error) {
	if authorization == "" {
		return nil, nil
	}
	now := time.Now()
	if known, ok := v.known.Get(authorization); ok && now.Before(known.until) {
		return known.claims, nil
	}
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, connection.Errorf(connection.Unauthenticated, `the Authorization header must be "Bearer", a space and a JWT`)
	}
	claims := jwt.MapClaims{}
	if _, err := v.parser.ParseWithClaims(strings.TrimSpace(token), claims, v.key); err != nil {
		return nil, &connection.Error{Code: connection.Unauthenticated, Message: "the bearer token " + reason(err), Cause: err}
	}
	if err := v.checkClient(claims); err != nil {
		return nil, err
	}
	if expiry, _ := claims.GetExpirationTime(); expiry != nil {
		until := now.Add(min(rememberFor, expiry.Sub(now)))
		v.known.Add(authorization, verified{claims, until}, claimsPerByte*len(token))
	}
	return claims, nil
}

// reason says what is wrong without the library's details, which can name the JWKS URL.
func reason(err error) string {
	switch {
	case errors.Is(err, jwt.ErrTokenMalformed):
		return "is not a JWT"
	case errors.Is(err, jwt.ErrTokenExpired):
		return "has expired; get a new one"
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return "is not valid yet; check the issuer's clock"
	case errors.Is(err, jwt.ErrTokenInvalidIssuer):
		return "is from another issuer"
	case errors.Is(err, jwt.ErrTokenInvalidAudience):
		return "is meant for another audience"
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return "lacks a usable exp claim, or an iss or aud claim that this server requires"
	}
	return "is not signed with a key and algorithm that this server accepts"
}
