package bind

import (
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

var idScalar = &model.Scalar{Name: "ID", Format: model.ID}

// Row returns the type and the key that a global ID names. The type is nil if the ID is well formed,
// but no row can have it.
func (b *Binder) Row(text string) (*model.Type, connection.Parent, error) {
	id, err := b.IDs.Decode(text)
	if err != nil {
		return nil, connection.Parent{}, connection.Errorf(connection.BadUserInput, "%.60q is not a global ID; give the id of a row as it was served", text)
	}
	t := b.Schema.Type(id.Type)
	if t == nil || !t.Node || len(id.Key) != len(t.Key) || t.Labelled() != (id.Shard != "") {
		return nil, connection.Parent{}, nil
	}
	row := connection.Parent{Shard: id.Shard, Equal: make([]connection.Value, len(id.Key))}
	for i, v := range id.Key {
		var fits bool
		row.Equal[i], fits = v.Convert(t.Columns[t.Key[i]].Kind)
		if !fits {
			return nil, connection.Parent{}, nil
		}
	}
	return t, row, nil
}

// Node is [Binder.Row] for the value of an argument.
func (b *Binder) Node(input any) (*model.Type, connection.Parent, error) {
	v, err := scalar.Read(idScalar, input)
	if err != nil {
		return nil, connection.Parent{}, connection.Errorf(connection.BadUserInput, "%v", err)
	}
	if v.IsNull() {
		return nil, connection.Parent{}, nil
	}
	return b.Row(v.String())
}

// Entity returns the type, the @key and its values that a federation gateway's representation holds.
// The type is nil if no row can match.
func (b *Binder) Entity(input any) (*model.Type, model.EntityKey, connection.Parent, error) {
	fields, _ := input.(map[string]any)
	name, _ := fields["__typename"].(string)
	if t := b.Schema.Type(name); t != nil {
		for _, key := range t.EntityKeys {
			if row, complete, err := b.entityKey(t, key, fields); complete || err != nil {
				return t, key, row, err
			}
		}
	}
	return nil, model.EntityKey{}, connection.Parent{}, connection.Errorf(connection.BadUserInput,
		"the representation is not that of an entity of this subgraph; give its __typename and the fields of a @key")
}

func (b *Binder) entityKey(t *model.Type, key model.EntityKey, fields map[string]any) (row connection.Parent, complete bool, err error) {
	for _, f := range key.Fields {
		if fields[f.Name] == nil {
			return row, false, nil
		}
	}
	for _, f := range key.Fields {
		if f.Role != model.GlobalID {
			v, err := scalar.Read(f.Scalar, fields[f.Name])
			if err != nil {
				return row, true, connection.Errorf(connection.BadUserInput, "%s: %v", f.Path(), err)
			}
			row.Equal = append(row.Equal, v)
			continue
		}
		of, id, err := b.Node(fields[f.Name])
		if err != nil {
			return row, true, err
		}
		if of != t {
			id.Equal = make([]connection.Value, len(t.Key))
		}
		row.Equal = append(row.Equal, id.Equal...)
		row.Shard = id.Shard
	}
	return row, true, nil
}
