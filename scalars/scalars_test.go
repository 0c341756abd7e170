package scalars_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/scalars"
)

func Example() {
	n, _ := scalars.UnmarshalBigInt(json.Number("9007199254740993"))
	scalars.MarshalBigInt(n).MarshalGQL(os.Stdout)
	fmt.Println()

	at, _ := scalars.UnmarshalDateTime("2024-05-01T00:30:00.25+01:00")
	scalars.MarshalDateTime(at).MarshalGQL(os.Stdout)
	// Output:
	// "9007199254740993"
	// "2024-04-30T23:30:00.25Z"
}

func failure[T any](_ T, err error) error { return err }

func TestWhatAGoTypeCannotHoldIsRefused(t *testing.T) {
	for i, err := range []error{
		failure(scalars.UnmarshalBigInt("9223372036854775808")), failure(scalars.UnmarshalBigInt(1.5)),
		failure(scalars.UnmarshalDateTime("infinity")), failure(scalars.UnmarshalDate("-infinity")), failure(scalars.UnmarshalDate("May")),
		failure(scalars.UnmarshalDecimal(true)), failure(scalars.UnmarshalUUID("1")),
	} {
		if e, ok := errors.AsType[*gqlerror.Error](err); !ok || e.Extensions["code"] != "BAD_USER_INPUT" {
			t.Errorf("case %d gives %v", i, err)
		}
	}
}
