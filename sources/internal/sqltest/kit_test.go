package sqltest

import (
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

// kitIndexes make the kit's reads take the shapes that seek.
var kitIndexes = []string{
	"kit_items (made_at, id)",
	"kit_items (seen_at, id)",
	"kit_items (name, id DESC)",
	"kit_items (owner, made_at, id)",
	"kit_items (owner, seen_at, id)",
	"kit_items (owner, price DESC, id)",
	"kit_items (active, due_on, id)",
	"kit_items (score)",
	"kit_items (token, id)",
	"kit_items (digest, id)",
	"kit_lines (price, owner DESC, code DESC)",
}

func loadKit(t *testing.T, db *testdb.DB, indexed bool) {
	t.Helper()
	testrows.Load(t, db, sourcetest.Tables()...)
	if indexed {
		createIndexes(t, db, kitIndexes...)
	}
}

func checkKit(t *testing.T, db *testdb.DB) {
	t.Helper()
	if err := sourcetest.Check(t.Context(), open(t, db)); err != nil {
		t.Error(err)
	}
}

func TestTheKitPassesWithoutIndexes(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		loadKit(t, db, false)
		checkKit(t, db)
	})
}

func TestTheKitPassesWithIndexes(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		loadKit(t, db, true)
		checkKit(t, db)
	})
}
