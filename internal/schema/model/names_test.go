package model

import "testing"

func TestColumnName(t *testing.T) {
	for field, want := range map[string]string{
		"id": "id", "createdAt": "created_at", "userID": "user_id", "userIDs": "user_ids", "imageURLsSeen": "image_urls_seen",
		"HTTPStatus": "http_status", "isAsync": "is_async", "line2": "line2", "line2Text": "line2_text", "already_snake": "already_snake",
	} {
		if got := ColumnName(field); got != want {
			t.Errorf("ColumnName(%q) = %q, want %q", field, got, want)
		}
	}
}
