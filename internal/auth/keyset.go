package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"
)

const (
	refreshEvery = 10 * time.Minute
	// A token with an unknown key ID causes a refresh, but no more often than this.
	unknownKeyEvery = 10 * time.Second
	fetchTimeout    = 3 * time.Second
)

// keySet fetches a JWK set and follows its rotation. A failed refresh keeps the keys that it has.
func keySet(ctx context.Context, address string, logger *slog.Logger) (jwt.Keyfunc, error) {
	stored, err := jwkset.NewStorageFromHTTP(address, jwkset.HTTPClientStorageOptions{
		Ctx: ctx, Client: &http.Client{Timeout: fetchTimeout}, RefreshInterval: refreshEvery,
		RefreshErrorHandler: func(ctx context.Context, err error) {
			logger.WarnContext(ctx, "cannot refresh the keys at jwks-url; keeping the old ones", "error", withoutURL(err, address))
		},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the keys at jwks-url: %s", withoutURL(err, address))
	}
	if all, err := stored.KeyReadAll(ctx); err != nil || len(all) == 0 {
		return nil, errors.New("jwks-url holds no keys; give the jwks_uri that the provider's OpenID configuration names")
	}
	refreshing, err := jwkset.NewHTTPClient(jwkset.HTTPClientOptions{
		HTTPURLs: map[string]jwkset.Storage{address: stored}, RefreshUnknownKID: rate.NewLimiter(rate.Inf, 1),
	})
	if err != nil {
		return nil, err
	}
	keys, err := keyfunc.New(keyfunc.Options{Storage: stored, UseWhitelist: []jwkset.USE{jwkset.UseSig, ""}})
	if err != nil {
		return nil, err
	}
	// The library's own limiter would refuse the tokens that arrive while their key is being fetched.
	// This one makes them wait for it.
	refresh := rate.Sometimes{Interval: unknownKeyEvery}
	return func(token *jwt.Token) (any, error) {
		key, err := keys.Keyfunc(token)
		if !errors.Is(err, jwkset.ErrKeyNotFound) {
			return key, err
		}
		id, _ := token.Header[jwkset.HeaderKID].(string)
		refresh.Do(func() { _, _ = refreshing.KeyRead(context.WithoutCancel(ctx), id) }) // the look-up below has the verdict
		return keys.Keyfunc(token)
	}, nil
}

// withoutURL describes a failure without the address, which may hold a credential.
func withoutURL(err error, address string) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err.Error()
	}
	return strings.NewReplacer(strconv.Quote(address), "jwks-url", "\n", "; ").Replace(err.Error())
}
