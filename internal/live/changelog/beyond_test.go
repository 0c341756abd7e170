package changelog

import "testing"

func TestWhichSQLLooksBeyondItsRow(t *testing.T) {
	for sql, want := range map[string]bool{
		"":                                    false,
		"deleted_at IS NULL AND NOT (a OR b)": false,
		"lower(owner) IN (":                   false,
		"selected = CAST(":                    false,
		"id IN (select id FROM members)":      true,
		"id in members":                       true,
		"id IN (TABLE members)":               true,
		"is_member(room_id, ":                 true,
		`"Is Member" (room_id)`:               true,
		"publish_at < now()":                  true,
		"publish_at < CURRENT_TIMESTAMP":      true,
	} {
		if got := LooksBeyondItsRow(sql); got != want {
			t.Errorf("%q: got %v", sql, got)
		}
	}
}
