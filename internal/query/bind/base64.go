package bind

import (
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// compared reads the value that an argument compares with a field of the target. Where the field shows bytes, it
// refuses text that is not base64, such as "apple": that would equal no row, though the column may hold those letters.
func (r *reader) compared(s *model.Scalar, field string, path ...string) connection.Value {
	v := r.value(s, path...)
	if v.IsNull() || !showsBytes(r.field.Target, field) {
		return v
	}
	items := []connection.Value{v}
	if v.Kind() == connection.List {
		items = v.Items()
	}
	for _, item := range items {
		if item.Kind() != connection.Text {
			continue
		}
		if _, err := connection.Parse(connection.Bytes, item.String()); err != nil {
			r.refuse(path, err.Error()+"; "+field+" holds bytes, so encode the value")
		}
	}
	return v
}

// showsBytes reports whether the field shows bytes in every member that has it.
func showsBytes(target *model.Target, field string) bool {
	found := false
	for _, m := range target.Members {
		if f := m.Type.Field(field); f != nil {
			if !f.Bytes.Load() {
				return false
			}
			found = true
		}
	}
	return found
}
