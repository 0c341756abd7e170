// Package scalars gives gqlgen the Go types of the scalars that Riffle adds to a schema. The command
// riffle-gqlgen binds them, unless gqlgen.yml says otherwise:
//
//	BigInt    int64
//	Decimal   string
//	DateTime  time.Time
//	Date      time.Time
//	UUID      string
//	JSON      json.RawMessage
//
// They read and write exactly as the direct path does.
package scalars

import (
	"encoding/json"
	"io"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

func read(name string, format model.Format, kind connection.Kind, input any) (connection.Value, error) {
	v, err := scalar.Read(&model.Scalar{Name: name, Format: format, Kind: kind}, input)
	if err != nil {
		return v, refuse(err.Error())
	}
	return v, nil
}

func refuse(message string) error {
	return &gqlerror.Error{Message: message, Extensions: map[string]any{"code": string(connection.BadUserInput)}}
}

func readTime(name string, format model.Format, kind connection.Kind, input any) (time.Time, error) {
	v, err := read(name, format, kind, input)
	if err == nil && v.Infinite() != 0 {
		err = refuse("give a finite " + name)
	}
	if err != nil {
		return time.Time{}, err
	}
	return v.Time(), nil
}

// MarshalBigInt writes a string.
func MarshalBigInt(n int64) graphql.Marshaler {
	return graphql.MarshalString(connection.IntValue(n).String())
}

// UnmarshalBigInt reads a string or a number.
func UnmarshalBigInt(input any) (int64, error) {
	v, err := read("BigInt", model.BigInt, connection.Int, input)
	if err == nil && v.Kind() != connection.Int {
		err = refuse("give a whole number of at most 64 bits")
	}
	return v.Int(), err
}

// MarshalDecimal writes a string.
func MarshalDecimal(digits string) graphql.Marshaler { return graphql.MarshalString(digits) }

// UnmarshalDecimal reads a string or a number.
func UnmarshalDecimal(input any) (string, error) {
	v, err := read("Decimal", model.Decimal, connection.Decimal, input)
	return v.String(), err
}

// MarshalDateTime writes RFC 3339 in UTC.
func MarshalDateTime(t time.Time) graphql.Marshaler {
	return graphql.MarshalString(connection.TimeValue(t).String())
}

// UnmarshalDateTime reads RFC 3339.
func UnmarshalDateTime(input any) (time.Time, error) {
	return readTime("DateTime", model.DateTime, connection.Time, input)
}

// MarshalDate writes the date that t shows in its own zone.
func MarshalDate(t time.Time) graphql.Marshaler {
	return graphql.MarshalString(connection.DateValue(t).String())
}

// UnmarshalDate reads a date as its midnight in UTC.
func UnmarshalDate(input any) (time.Time, error) {
	return readTime("Date", model.Date, connection.Date, input)
}

// MarshalUUID writes a string.
func MarshalUUID(id string) graphql.Marshaler { return graphql.MarshalString(id) }

// UnmarshalUUID reads a UUID, and spells it in lower case with hyphens.
func UnmarshalUUID(input any) (string, error) {
	v, err := read("UUID", model.UUID, connection.UUID, input)
	if err != nil {
		return "", err
	}
	return v.String(), nil
}

// MarshalJSON writes the text as it is.
func MarshalJSON(text json.RawMessage) graphql.Marshaler {
	if len(text) == 0 {
		return graphql.Null
	}
	return graphql.WriterFunc(func(w io.Writer) { _, _ = w.Write(text) }) // gqlgen writes to a buffer
}

// UnmarshalJSON reads any value.
func UnmarshalJSON(input any) (json.RawMessage, error) { return json.Marshal(input) }
