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

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"
)

const (
	refreshEvery = 10 * time.Minute
	// A token with an unknown key ID causes a refresh, but no more often than this.
	unknownKeyEvery = 10 * time.Second
	// fetchTimeout is below unknownKeyEvery, so a token that finds the refresh used up is mostly refused
	// at once rather than made to wait: the library gives both the same deadline.
	fetchTimeout = 3 * time.Second
)

// keySet fetches a JWK set and follows its rotation. A failed refresh keeps the keys that it has.
func keySet(ctx context.Context, address string, logger *slog.Logger) (jwt.Keyfunc, error) {
	keys, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{address}, keyfunc.Override{
		Client:                    &http.Client{Timeout: fetchTimeout},
		NoErrorReturnFirstHTTPReq: new(false),
		RefreshInterval:           refreshEvery,
		RefreshUnknownKID:         rate.NewLimiter(rate.Every(unknownKeyEvery), 1),
		RateLimitWaitMax:          fetchTimeout,
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(ctx context.Context, err error) {
				logger.WarnContext(ctx, "cannot refresh the keys at jwks-url; keeping the old ones", "error", withoutURL(err, address))
			}
		},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the keys at jwks-url: %s", withoutURL(err, address))
	}
	if all, err := keys.Storage().KeyReadAll(ctx); err != nil || len(all) == 0 {
		return nil, errors.New("jwks-url holds no keys; give the jwks_uri that the provider's OpenID configuration names")
	}
	return keys.Keyfunc, nil
}

// withoutURL describes a failure without the address, which may hold a credential.
func withoutURL(err error, address string) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err.Error()
	}
	return strings.NewReplacer(strconv.Quote(address), "jwks-url", "\n", "; ").Replace(err.Error())
}
