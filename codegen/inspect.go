package codegen

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"

	"github.com/99designs/gqlgen/codegen/config"

	"github.com/riffle-graphql/riffle/catalog"
)

// checkResolvers refuses code that looks at what relay.Resolve returns. On the direct path that is empty, so
// a check of the rows would pass, and the rows would be sent all the same.
func checkResolvers(resolvers config.ResolverConfig) error {
	if !resolvers.IsDefined() {
		return nil
	}
	dir := resolvers.DirName
	if dir == "" {
		dir = filepath.Dir(resolvers.Filename)
	}
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return err
	}
	var problems catalog.Problems
	files := token.NewFileSet()
	for _, name := range names {
		// The compiler has more to say of a file that does not parse.
		if file, err := parser.ParseFile(files, name, nil, parser.SkipObjectResolution); err == nil {
			for _, at := range inspections(file) {
				problems = append(problems, catalog.Problem{
					File: name, Line: files.Position(at).Line,
					Message: "what relay.Resolve returns may be empty, so it must be returned at once; to read it, call relay.Load",
				})
			}
		}
	}
	if problems != nil {
		return problems
	}
	return nil
}

// inspections returns each use of relay.Resolve that is not the whole of a return statement.
func inspections(file *ast.File) (found []token.Pos) {
	relay := ""
	for _, spec := range file.Imports {
		if spec.Path.Value == strconv.Quote(module+"/relay") {
			relay = "relay"
			if spec.Name != nil {
				relay = spec.Name.Name
			}
		}
	}
	returned := map[ast.Expr]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ReturnStmt:
			for _, result := range node.Results {
				if call, ok := result.(*ast.CallExpr); ok {
					if generic, ok := call.Fun.(*ast.IndexExpr); ok {
						returned[generic.X] = true
					}
				}
			}
		case *ast.SelectorExpr:
			if from, ok := node.X.(*ast.Ident); ok && from.Name == relay && node.Sel.Name == "Resolve" && !returned[node] {
				found = append(found, node.Pos())
			}
		}
		return true
	})
	return found
}
