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
			users.recovery_codes users.ssn cards.card_number keys.key_hash sessions.id authtoken_token.key django_session.session_data`},
		{connection.Text, false, `users.secretary users.tokenizer users.token_type users.passport users.compass commits.hash settings.key
			users.public_key users.shipping tokens.name users.secret_id`},
		{connection.Int, true, `cards.pin cards.cvv users.ssn`},
		{connection.Int, false, `usage.input_tokens sessions.id users.password_attempts boards.pin_id`},
		{connection.UUID, true, `users.reset_token`},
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
