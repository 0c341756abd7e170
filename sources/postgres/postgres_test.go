package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/internal/golden"
)

// The tests that all SQL sources share are in ../internal/sqltest.

func TestStatements(t *testing.T) {
	db := testdb.Postgres(t)
	s, err := Open(t.Context(), db.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	golden.Check(t, db, dialect, engine{s.pool})
}

func FuzzDecoder(f *testing.F) {
	f.Add(uint32(pgtype.NumericOID), []byte{0, 2, 0, 0, 0x40, 0, 0, 2, 0, 12, 0x13, 0x88})
	f.Add(uint32(pgtype.Int2ArrayOID), []byte{0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 21, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 2, 0, 7})
	f.Add(uint32(pgtype.TimestampOID), []byte{0x80, 0, 0, 0, 0, 0, 0, 1})
	f.Fuzz(func(t *testing.T, oid uint32, raw []byte) {
		var d decoder
		want := builtIns[oid].kind
		if arrays[oid] != 0 {
			want = connection.List
		}
		if v := d.value(oid, raw); raw != nil && d.err == nil && v.Kind() != want {
			t.Errorf("got %s %s, want a %s", v.Kind(), v, want)
		}
	})
}

// FuzzNumeric reads what pgx's own codec writes.
func FuzzNumeric(f *testing.F) {
	for _, seed := range []string{"0", "-0.00001", "10000", "123456789.012345678", "0.10", "NaN"} {
		f.Add(seed)
	}
	codecs := pgtype.NewMap()
	f.Fuzz(func(t *testing.T, text string) {
		var n pgtype.Numeric
		want, err := connection.Parse(connection.Decimal, text)
		if err != nil || n.Scan(want.String()) != nil {
			t.Skip()
		}
		raw, err := codecs.Encode(pgtype.NumericOID, pgtype.BinaryFormatCode, n, nil)
		if err != nil {
			t.Skip()
		}
		if got := new(decoder).value(pgtype.NumericOID, raw); connection.Compare(got, want) != 0 {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
