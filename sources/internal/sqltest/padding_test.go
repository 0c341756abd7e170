package sqltest

import (
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestAnUnpaddedCharIsRightOrWarnedOf(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	right, literals := "char(3) COLLATE utf8mb4_0900_bin", []string{"'a'", "'a\t'", "'b'", "'a'", "'a\t'", "'a b'"}
	s := open(t, db)
	if isMariaDB(t, db) {
		fill(t, db, "chars", "char(3) COLLATE utf8mb4_nopad_bin", literals, true)
		wantWords(t, serve(t, s, itemsSDL("chars", "String")).warnings, "make it a VARCHAR")
		right = "varchar(3) COLLATE utf8mb4_nopad_bin"
	}
	fill(t, db, "items", right, literals, true)
	a := serve(t, s, itemsSDL("items", "String"))
	same(t, "warnings", a.warnings, noWarnings)
	checkServedValues(t, a, "String", len(literals))
}
