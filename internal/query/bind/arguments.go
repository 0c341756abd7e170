package bind

import (
	"encoding/json"
	"reflect"

	"github.com/vektah/gqlparser/v2/ast"
)

// Arguments holds the arguments that a client gave to a field, as JSON would decode them.
type Arguments map[string]any

// ArgumentsOf reads a field's arguments from the document. gqlparser's ArgumentMap would panic on a large
// integer, round decimals, and lose an empty list.
func ArgumentsOf(field *ast.Field, variables map[string]any) Arguments {
	if len(field.Arguments) == 0 {
		return nil
	}
	args := make(Arguments, len(field.Arguments))
	for _, arg := range field.Arguments {
		if v, given := valueOf(arg.Value, variables); given {
			args[arg.Name] = v
		}
	}
	return args
}

// valueOf returns false for a variable that has no value.
func valueOf(v *ast.Value, variables map[string]any) (any, bool) {
	switch v.Kind {
	case ast.Variable:
		value, given := variables[v.Raw]
		if def := v.VariableDefinition; given && def != nil && def.DefaultValue != nil {
			if rounded, err := def.DefaultValue.Value(nil); err == nil && reflect.DeepEqual(rounded, value) {
				return valueOf(def.DefaultValue, nil)
			}
		}
		return value, given
	case ast.IntValue, ast.FloatValue:
		return json.Number(v.Raw), true
	case ast.BooleanValue:
		return v.Raw == "true", true
	case ast.NullValue:
		return nil, true
	case ast.ListValue:
		items := make([]any, len(v.Children))
		for i, child := range v.Children {
			items[i], _ = valueOf(child.Value, variables)
		}
		return items, true
	case ast.ObjectValue:
		fields := make(map[string]any, len(v.Children))
		for _, child := range v.Children {
			if value, given := valueOf(child.Value, variables); given {
				fields[child.Name] = value
			}
		}
		return fields, true
	default:
		return v.Raw, true
	}
}

// at follows a path through an argument and its input objects, taking defaults on the way.
// It returns nil where there is no value.
func (a Arguments) at(schema *ast.Schema, field *ast.FieldDefinition, path ...string) any {
	if len(path) == 0 {
		return nil
	}
	arg := field.Arguments.ForName(path[0])
	if arg == nil {
		return nil
	}
	value, typ := orDefault(a, arg.Name, arg.DefaultValue), arg.Type
	for _, name := range path[1:] {
		object, ok := value.(map[string]any)
		if !ok {
			return nil
		}
		def := schema.Types[typ.Name()].Fields.ForName(name)
		if def == nil {
			return nil
		}
		value, typ = orDefault(object, name, def.DefaultValue), def.Type
	}
	return value
}

func orDefault(object map[string]any, name string, otherwise *ast.Value) any {
	value, given := object[name]
	if !given && otherwise != nil {
		value, _ = valueOf(otherwise, nil)
	}
	return value
}
