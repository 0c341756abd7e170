package bind

import (
	"slices"
	"strconv"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// filterReader turns a client's filters into a predicate over fields. In that form a Column holds the name of
// a field, and an Exists the name of a relation as its Table. Cursors are bound to it, so they outlive the
// renaming of an argument or a column. narrow.go then puts it in terms of each table's columns.
//
// An input that gives no condition is pruned. Its predicate is nil, where one that passes every row is True.
type filterReader struct {
	*reader
	// path leads through the arguments to the value that is being read.
	path       []string
	depth      int
	conditions int
	// claims holds those that the SQL of filters has used.
	claims []connection.Criterion
}

// input returns the conjunction of the filters that an object gives values to.
func (r *filterReader) input(in *model.FilterInput, object map[string]any) connection.Predicate {
	var given []connection.Predicate
	for _, f := range in.Filters {
		value := orDefault(object, f.Name, f.Default)
		if value == nil || r.err != nil {
			continue
		}
		r.path = append(r.path, f.Name)
		if p := r.filter(f, value, object); p != nil {
			given = append(given, p)
		}
		r.path = r.path[:len(r.path)-1]
	}
	if given == nil {
		return nil
	}
	return predicate.All(given...)
}

func (r *filterReader) filter(f *model.Filter, value any, siblings map[string]any) connection.Predicate {
	switch f.Kind {
	case model.Test:
		return r.test(f, value)
	case model.InSQL:
		r.count()
		clause, used := r.bindSQL(f.SQL, siblings, r.path[:len(r.path)-1])
		r.claims = append(r.claims, used.claims...)
		return clause
	case model.Group:
		object, _ := value.(map[string]any)
		return r.input(f.Input, object)
	case model.And, model.Or:
		return r.list(f, scalar.Items(value))
	case model.Not:
		if operand := r.nested(f.Input, value); operand != nil {
			return predicate.Negate(operand)
		}
		return nil
	case model.Some:
		return r.along(f.Steps, r.nested(f.Input, value))
	case model.None:
		return predicate.Negate(r.along(f.Steps, r.nested(f.Input, value)))
	default: // Every
		return predicate.Negate(r.along(f.Steps, predicate.Negate(r.nested(f.Input, value))))
	}
}

func (r *filterReader) test(f *model.Filter, value any) connection.Predicate {
	r.count()
	parsed := r.readWithItems(f.Scalar, value, r.path)
	v := parsed.value
	if v.IsNull() {
		return nil
	}
	c := predicate.Test(connection.Column{Name: f.Spelled()}, f.Op, v)
	if (f.Op == connection.In || f.Op == connection.Contains) && v.Kind() == connection.List {
		c.Values = parsed.items
	}
	r.checkBase64(v, f.Tested, f.Field, r.path)
	if f.ByID && f.Op != connection.IsNull {
		r.checkIDs(c.Values)
	}
	return r.along(f.Steps, c)
}

// checkIDs refuses a malformed global ID here, where the argument that holds it is known.
func (r *filterReader) checkIDs(ids []connection.Value) {
	for _, id := range ids {
		if _, _, err := r.Row(id.String()); err != nil && !id.IsNull() {
			r.refuse(r.path, err.Error())
		}
	}
}

// list combines a list of inputs. Of the lists with no condition, only an OR of nothing is not pruned.
func (r *filterReader) list(f *model.Filter, items []any) connection.Predicate {
	var given []connection.Predicate
	for i, item := range items {
		r.path = append(r.path, strconv.Itoa(i))
		if p := r.nested(f.Input, item); p != nil {
			given = append(given, p)
		}
		r.path = r.path[:len(r.path)-1]
	}
	switch {
	case f.Kind == model.Or && (given != nil || len(items) == 0):
		return predicate.Any(given...)
	case given != nil:
		return predicate.All(given...)
	}
	return nil
}

// nested reads an input one level down.
func (r *filterReader) nested(in *model.FilterInput, value any) connection.Predicate {
	if r.depth == model.MaxFilterDepth {
		r.fail(connection.Errorf(connection.QueryTooCostly, "the filter nests more than %d deep; flatten it", model.MaxFilterDepth))
		return nil
	}
	r.depth++
	defer func() { r.depth-- }()
	object, _ := value.(map[string]any)
	return r.input(in, object)
}

// along returns the test that some row at the end of a path of relations passes another.
func (r *filterReader) along(steps []string, p connection.Predicate) connection.Predicate {
	for _, relation := range slices.Backward(steps) {
		r.count()
		p = connection.Exists{Table: relation, Where: p}
	}
	return p
}

func (r *filterReader) count() {
	r.conditions++
	if r.conditions > model.MaxFilterConditions {
		r.fail(connection.Errorf(connection.QueryTooCostly,
			"the filter holds more than %d conditions; use fewer, such as one IN for many EQs", model.MaxFilterConditions))
	}
}
