package auth

import (
	"slices"

	"github.com/golang-jwt/jwt/v5"

	"github.com/riffle-graphql/riffle/connection"
)

// checkClient refuses a token that was not issued to one of the clients of jwt-client, if that is set.
func (v *Verifier) checkClient(claims jwt.MapClaims) *connection.Error {
	if len(v.settings.Clients) == 0 {
		return nil
	}
	// A client may hold tokens for other APIs too. Their aud says so, and must not be overlooked.
	if _, named := claims["aud"]; named && v.settings.Audience == "" {
		return connection.Errorf(connection.Unauthenticated, "the bearer token has an aud claim, and this server has no jwt-audience to match it")
	}
	// client_id is OAuth's name for the client (RFC 9068), and azp is OpenID Connect's.
	claim, present := claims["client_id"]
	if !present {
		claim, present = claims["azp"]
	}
	if !present {
		return connection.Errorf(connection.Unauthenticated, "the bearer token lacks a client_id or azp claim, which this server requires")
	}
	if client, ok := claim.(string); !ok || !slices.Contains(v.settings.Clients, client) {
		return connection.Errorf(connection.Unauthenticated, "the bearer token was issued to another client")
	}
	return nil
}
