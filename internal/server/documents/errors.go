package documents

import (
	"fmt"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
)

// maxMessage bounds messages, which may quote a client's value of any length.
const maxMessage = 1000

// Errorf returns a GraphQL error with a code.
func Errorf(code connection.Code, format string, args ...any) *gqlerror.Error {
	return coded(&gqlerror.Error{Message: fmt.Sprintf(format, args...)}, code)
}

func coded(err *gqlerror.Error, code connection.Code) *gqlerror.Error {
	if len(err.Message) > maxMessage {
		err.Message = strings.ToValidUTF8(err.Message[:maxMessage], "") + "…"
	}
	err.Extensions = map[string]any{"code": string(code)}
	return err
}

func tooCostly(format string, args ...any) *gqlerror.Error {
	return Errorf(connection.QueryTooCostly, format, args...)
}

func at(err *gqlerror.Error, positions ...*ast.Position) *gqlerror.Error {
	for _, p := range positions {
		err.Locations = append(err.Locations, gqlerror.Location{Line: p.Line, Column: p.Column})
	}
	return err
}
