package connection_test

import (
	"errors"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

func TestMain(m *testing.M) {
	testkit.Seed(500)
	goleak.VerifyTestMain(m)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func wantError(t tester, err error, code connection.Code) connection.Error {
	t.Helper()
	e, ok := errors.AsType[*connection.Error](err)
	if !ok || e.Code != code {
		t.Fatalf("got the error %#v, want %s", err, code)
	}
	return *e
}

var (
	secret = strings.Repeat("s", connection.MinSecretLength)
	keys   = must(connection.NewKeys([]string{secret}, 0))
)

// ask returns a request for all of a page but its count.
func ask(paging connection.Paging) *connection.Request {
	return &connection.Request{
		Paging: paging, Keys: keys,
		Limits: connection.Limits{DefaultSize: 3, MaxSize: 1000, CountCap: 1000, MaxSkip: 10},
		Want:   connection.Want{Rows: true, HasNext: true, HasPrevious: true},
	}
}

func cursorOf(p connection.Page, i int) string { return string(must(p.AppendCursor(nil, i))) }

func endCursor(p connection.Page) string { return cursorOf(p, len(p.Edges)-1) }

func integer(n int) connection.Value { return connection.IntValue(int64(n)) }
