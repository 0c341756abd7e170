package adapter

import (
	"database/sql"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

func TestValuesFitTheGoTypesOfHandWrittenModels(t *testing.T) {
	type (
		name  string
		level int
		place struct{ City string }
	)
	var (
		of      = func(f model.Format, k connection.Kind) *model.Scalar { return &model.Scalar{Format: f, Kind: k} }
		integer = of(model.BigInt, connection.Int)
		text    = of(model.String, connection.Text)
		moment  = of(model.DateTime, connection.Time)
		object  = of(model.JSON, connection.JSON)
		enum    = &model.Scalar{Format: model.Enum, Names: map[string]string{"2": "HIGH"}}
		number  = connection.IntValue
		noon    = time.Date(2024, 5, 1, 12, 0, 0, 5, time.UTC)
		token   = uuid.UUID{1, 2, 3}
	)
	for _, c := range []struct {
		scalar  *model.Scalar
		stored  connection.Value
		want    any
		refused bool
	}{
		{integer, number(7), int8(7), false},
		{integer, number(7), new(uint64(7)), false},
		{integer, number(7), "7", false},
		{integer, number(7), sql.NullInt64{Int64: 7, Valid: true}, false},
		{integer, number(300), int8(0), true},
		{integer, number(-1), uint(0), true},
		{of(model.ID, connection.Text), connection.TextValue("7"), 7, false},
		{of(model.ID, connection.Text), connection.TextValue("x"), 0, true},
		{of(model.Float, connection.Float), connection.FloatValue(0.5), float32(0.5), false},
		{of(model.Boolean, connection.Bool), number(1), true, false},
		{text, connection.TextValue("a"), name("a"), false},
		{text, connection.TextValue("a"), pgtype.Text{String: "a", Valid: true}, false},
		{text, connection.Value{}, sql.NullString{}, false},
		{text, connection.BytesValue([]byte{1}), []byte{1}, false},
		{moment, connection.TimeValue(noon), noon, false},
		{moment, connection.TimeValue(noon), sql.NullTime{Time: noon, Valid: true}, false},
		{moment, connection.Infinity(connection.Time, 1), time.Time{}, true},
		{of(model.UUID, connection.UUID), connection.UUIDValue(token), token, false},
		{object, connection.JSONValue(`{"city":"Oslo"}`), place{"Oslo"}, false},
		{object, connection.JSONValue(`{"a":true}`), map[string]any{"a": true}, false},
		{object, connection.TextValue("a"), json.RawMessage(`"a"`), false},
		{enum, number(2), level(2), false},
		{enum, number(2), "HIGH", false},
		{integer, connection.ListValue(number(1), connection.Value{}), []*int{new(1), nil}, false},
	} {
		into := reflect.New(reflect.TypeOf(c.want)).Elem()
		if err := setValue(into, c.scalar, c.stored); (err != nil) != c.refused || !reflect.DeepEqual(into.Interface(), c.want) {
			t.Errorf("%v as a %T is %v, %v", c.stored, c.want, into, err)
		}
	}
}
