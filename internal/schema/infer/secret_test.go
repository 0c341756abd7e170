package infer

import (
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
)

func TestLooksSecret(t *testing.T) {
	for _, group := range []struct {
		kind    connection.Kind
		secret  bool
		columns string
	}{
		{connection.Text, true, `users.password users.PasswordHash users.passwordhash users.encrypted_password users.user_pass users.pwd users.salt
			users.reset_password_token users.refreshToken users.apiKey users.API_KEY users.client_secret users.otp_secret users.private_key
			users.recovery_codes users.ssn cards.card_number keys.key_hash sessions.id authtoken_token.key django_session.session_data
			session_activations.session_id sessions.sessionid web_push_subscriptions.key_auth push_subscriptions.auth invites.code
			invites.invite_key teams.invite_code api.key account_emailconfirmation.key otp_totp_totpdevice.key oauth_token.verifier
			recovery_codes.code ApiKey.hashedKey users.remember_digest AspNetUsers.SecurityStamp hosts.tls_psk sources.connection_string`},
		{connection.Text, false, `users.secretary users.tokenizer users.token_type users.passport users.compass commits.hash settings.key
			users.public_key users.shipping tokens.name users.secret_id countries.code products.code invites.email api.name events.session_id
			bookings.confirmation_number recipes.cookie_count oauth_applications.name licenses.name`},
		{connection.Int, true, `cards.pin cards.cvv users.ssn verification_codes.code`},
		{connection.Int, false, `usage.input_tokens sessions.id users.password_attempts boards.pin_id errors.code session_speakers.session_id`},
		{connection.UUID, true, `users.reset_token sessions.session_id api_keys.key invites.code`},
		{connection.UUID, false, `api_keys.id sessions.user_id session_speakers.session_id`},
		{connection.Time, false, `users.password_changed users.token_expiry`},
		{connection.Bool, false, `users.has_password`},
	} {
		for name := range strings.FieldsSeq(group.columns) {
			table, column, _ := strings.Cut(name, ".")
			if got := looksSecret(table, connection.ColumnInfo{Name: column, Kind: group.kind}); got != group.secret {
				t.Errorf("%s of kind %s: got %v", name, group.kind, got)
			}
		}
	}
}
