package sqlite

import (
	"database/sql/driver"
	"errors"
	"strings"

	modernc "modernc.org/sqlite"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// The driver gives the function to every connection that it opens, an application's too.
func init() { modernc.MustRegisterDeterministicScalarFunction(sqlsource.MeaningFunction, 4, meaning) }

// An SQL function can fail only with text. This marks the text that is for the client.
const clientMark = "\x1f"

func meaning(_ *modernc.FunctionContext, args []driver.Value) (driver.Value, error) {
	var stored connection.Value
	switch v := args[0].(type) {
	case nil:
		return nil, nil
	case int64:
		stored = connection.IntValue(v)
	case float64:
		stored = connection.FloatValue(v)
	case string:
		stored = connection.TextValue(v)
	case []byte:
		stored = connection.BytesValue(v)
	}
	kind, _ := args[1].(int64)
	unit, _ := args[2].(int64)
	complaint, _ := args[3].(string)
	meant, ok := sqlsource.Meaning(stored, connection.Kind(kind), unit)
	if !ok {
		return nil, errors.New(clientMark + complaint + clientMark)
	}
	switch meant.Kind() {
	case connection.Int:
		return meant.Int(), nil
	case connection.Float:
		return meant.Float(), nil
	case connection.Bytes:
		return meant.Bytes(), nil
	default:
		return meant.String(), nil
	}
}

// forClient turns a failure of meaning into the error that it stands for, and leaves others as they are.
func forClient(err error) error {
	parts := strings.Split(err.Error(), clientMark)
	if len(parts) != 3 {
		return err
	}
	shown := connection.Errorf(connection.SourceUnavailable, "%s", parts[1])
	shown.Cause = errors.New(parts[1])
	return shown
}
