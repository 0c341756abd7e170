package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync"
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

// keySet follows a provider's JWK set. It fetches the set itself, because the library's client fails on
// one odd key, and drops every key when the provider sends none.
type keySet struct {
	address string
	logger  *slog.Logger
	stored  *jwkset.MemoryJWKSet

	// loading keeps a slow fetch from replacing the keys of a later one. It also guards skipped.
	loading sync.Mutex
	skipped []string // the keys that the last fetch left out, and why
}

// followKeySet fetches a JWK set, and keeps it fresh until ctx ends.
func followKeySet(ctx context.Context, address string, logger *slog.Logger) (jwt.Keyfunc, error) {
	s := &keySet{address: address, logger: logger, stored: jwkset.NewMemoryStorage()}
	if err := s.load(ctx); err != nil {
		return nil, fmt.Errorf("cannot read the keys at jwks-url: %w", err)
	}
	keys, err := keyfunc.New(keyfunc.Options{Storage: s.stored})
	if err != nil {
		return nil, err
	}
	go s.refreshRegularly(ctx)

	// Tokens that arrive while their key is being fetched wait for it in Do.
	limited := rate.Sometimes{Interval: unknownKeyEvery}
	return func(token *jwt.Token) (any, error) {
		key, err := keys.Keyfunc(token)
		if !errors.Is(err, jwkset.ErrKeyNotFound) {
			return key, err
		}
		limited.Do(func() { s.refresh(context.WithoutCancel(ctx)) })
		return keys.Keyfunc(token)
	}, nil
}

func (s *keySet) refreshRegularly(ctx context.Context) {
	ticker := time.NewTicker(refreshEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.refresh(ctx)
		}
	}
}

func (s *keySet) refresh(ctx context.Context) {
	if err := s.load(ctx); err != nil {
		s.logger.WarnContext(ctx, "cannot refresh the keys at jwks-url; keeping the old ones", "error", err)
	}
}

// load replaces the stored keys with the provider's usable ones, if it has any.
func (s *keySet) load(ctx context.Context) error {
	s.loading.Lock()
	defer s.loading.Unlock()
	published, err := s.fetch(ctx)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // without the address, which may hold a credential
	}
	if err != nil {
		return err
	}
	keys, skipped := usableKeys(published)
	if len(skipped) > 0 && !slices.Equal(skipped, s.skipped) {
		s.logger.WarnContext(ctx, "some keys at jwks-url cannot verify tokens, and are left out", "keys", skipped)
	}
	s.skipped = skipped
	if len(keys) == 0 {
		return errors.New("the reply holds no keys that can verify tokens; jwks-url must be the jwks_uri of the provider's OpenID configuration")
	}
	return s.stored.KeyReplaceAll(ctx, keys)
}

// fetch leaves the keys undecoded, so that one cannot spoil the others.
func (s *keySet) fetch(ctx context.Context) ([]json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the reply has status %d", response.StatusCode)
	}
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := json.NewDecoder(response.Body).Decode(&set); err != nil {
		return nil, fmt.Errorf("the reply is not a JWK set: %w", err)
	}
	return set.Keys, nil
}
