package wake

import "testing"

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
