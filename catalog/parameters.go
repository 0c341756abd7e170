package catalog

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// parseSQL cuts the SQL of a field at each :claim, and at each $name of one of the inputs. Any other $name
// stays as it is, since MySQL allows a column to have such a name.
func (b *builder) parseSQL(text string, inputs []input, at *ast.Position) *model.SQL {
	sql := &model.SQL{Written: text}
	start := 0
	for _, p := range placeholders(text) {
		if p.mayBeSQL {
			continue
		}
		parameter := model.Parameter{Claim: p.claim}
		if p.claim == "" {
			i := slices.IndexFunc(inputs, func(in input) bool { return in.name == p.argument })
			if i < 0 {
				continue
			}
			in := inputs[i]
			parameter = model.Parameter{Argument: in.name, Scalar: b.scalar(in.typ), Default: in.defaultValue}
			if parameter.Scalar == nil {
				b.add(at, "$%s is %s, and SQL takes a scalar, an enum or a list of them; give the value an argument of its own", in.name, in.typ)
			}
		}
		sql.Pieces = append(sql.Pieces, text[start:p.start])
		sql.Parameters = append(sql.Parameters, parameter)
		start = p.end
	}
	sql.Pieces = append(sql.Pieces, text[start:])
	return sql
}

// parseStrictSQL is parseSQL for a filter or a sort, where a $name that is none of the inputs is a mistake.
func (b *builder) parseStrictSQL(text string, inputs []input, at *ast.Position) *model.SQL {
	known := namesOf(inputs, func(in input) string { return in.name })
	for _, p := range placeholders(text) {
		if p.claim == "" && !slices.Contains(known, p.argument) {
			b.add(at, "the SQL reads $%s, and %s has nothing of that name; %s", p.argument, inputs[0].owner, nearest.Or(p.argument, known, "add it"))
		}
	}
	return b.parseSQL(text, inputs, at)
}

// derivedFromSQL returns an expression as a column, with the path and the kinds of another. SQL that binds
// nothing is an ordinary column, which any SQL source takes.
func derivedFromSQL(sql *model.SQL, like connection.Column) *model.Derived {
	like.SQL = sql.Written
	if !sql.IsFixed() {
		like.SQL = ""
		like.Derived = new(connection.Expression(sql.Blank()))
	}
	return &model.Derived{Column: like, SQL: sql}
}

// argumentsRead returns the names of the arguments in some SQL, which may be nil.
func argumentsRead(sql *model.SQL) (names []string) {
	if sql == nil {
		return nil
	}
	for _, p := range sql.Parameters {
		if p.Claim == "" {
			names = append(names, p.Argument)
		}
	}
	return names
}
