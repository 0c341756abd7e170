package compat

import (
	"go/types"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/riffle-graphql/riffle/"

var public = []string{"catalog", "codegen", "connection", "export", "globalid", "relay", "scalars", "sources/..."}

func TestExportedAPI(t *testing.T) {
	var patterns, api []string
	for _, name := range public {
		patterns = append(patterns, module+name)
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("cannot load the packages: ", err)
	}
	for _, p := range loaded {
		if !strings.Contains(p.PkgPath, "/internal/") {
			api = append(api, describe(p.Types)...)
		}
	}
	promised(t, "api.txt", api)
}

func describe(p *types.Package) (lines []string) {
	add := func(parts ...string) { lines = append(lines, p.Name()+"."+strings.Join(parts, " ")+"\n") }
	for _, name := range p.Scope().Names() {
		object := p.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			add(name, spell(object.Type()), "=", object.Val().ExactString())
		case *types.TypeName:
			fields, isStruct := object.Type().Underlying().(*types.Struct)
			if isStruct {
				add(name, "struct")
				for field := range fields.Fields() {
					if field.Exported() {
						add(name+"."+field.Name(), spell(field.Type()))
					}
				}
			} else {
				// An interface is one line, since a new method would break those who implement it.
				add(name, spell(object.Type().Underlying()))
			}
			for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
				// Catalog.Model is for Riffle's own packages.
				if method.Obj().Exported() && name+"."+method.Obj().Name() != "Catalog.Model" {
					add(name+"."+method.Obj().Name(), spell(method.Type()))
				}
			}
		default:
			add(name, spell(object.Type()))
		}
	}
	return lines
}

// parameter matches the name of a parameter or a result, which may change.
var parameter = regexp.MustCompile(`(\(|, )\w+ `)

func spell(t types.Type) string {
	return parameter.ReplaceAllString(types.TypeString(t, (*types.Package).Name), "$1")
}
