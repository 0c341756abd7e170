package auth

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/MicahParks/jwkset"
)

// publicKey holds the members of a JWK that verifying a signature needs. The others are not read, so a
// key is usable although its certificate or thumbprint is malformed, as an x5t in hexadecimal is.
type publicKey struct {
	ID        string     `json:"kid"`
	Type      jwkset.KTY `json:"kty"`
	Use       jwkset.USE `json:"use"`
	Algorithm jwkset.ALG `json:"alg"`
	Curve     jwkset.CRV `json:"crv"`
	X         string     `json:"x"`
	Y         string     `json:"y"`
	N         string     `json:"n"`
	E         string     `json:"e"`
}

// usableKeys returns the keys that can verify tokens, and says of each other one why it cannot.
// RFC 7517, section 5, asks that such keys be ignored.
func usableKeys(published []json.RawMessage) (keys []jwkset.JWK, skipped []string) {
	for i, text := range published {
		var public publicKey
		key, err := public.parse(text)
		if err != nil {
			skipped = append(skipped, fmt.Sprintf("key %d (kid %q): %v", i+1, public.ID, err))
			continue
		}
		keys = append(keys, key)
	}
	return keys, skipped
}

func (k *publicKey) parse(text json.RawMessage) (jwkset.JWK, error) {
	if err := json.Unmarshal(text, k); err != nil {
		return jwkset.JWK{}, err
	}
	switch {
	case k.Use != "" && k.Use != jwkset.UseSig:
		return jwkset.JWK{}, fmt.Errorf("its use is %q, not signing", k.Use)
	case k.Algorithm != "" && !slices.Contains(keySetAlgorithms, string(k.Algorithm)):
		return jwkset.JWK{}, fmt.Errorf("the algorithm %q is not accepted", k.Algorithm)
	case k.Type == jwkset.KtyOct || k.Curve == jwkset.CrvX25519:
		return jwkset.JWK{}, fmt.Errorf("this %q key is not a public key for signatures", k.Type)
	}
	members := jwkset.JWKMarshal{KID: k.ID, KTY: k.Type, ALG: k.Algorithm, CRV: k.Curve, X: k.X, Y: k.Y, N: k.N, E: k.E}
	return jwkset.NewJWKFromMarshal(members, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{})
}
