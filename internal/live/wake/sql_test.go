package wake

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
		if got := looksBeyondItsRow(sql); got != want {
			t.Errorf("%q: got %v", sql, got)
		}
	}
}

func TestValuesThatADatabaseFindsEqualFoldAlike(t *testing.T) {
	for _, pair := range [][2]string{{"José ", "JOSE"}, {"007", "7"}, {"0B9C-00", "0b9c00"}} {
		if fold(pair[0]) != fold(pair[1]) {
			t.Errorf("%q and %q fold apart", pair[0], pair[1])
		}
	}
	if fold("17") == fold("71") {
		t.Error("17 and 71 fold alike")
	}
}
