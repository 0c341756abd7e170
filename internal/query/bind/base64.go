package bind

import (
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// checkBase64 refuses text that is not base64, such as "apple", where it is compared with a field that shows
// bytes. It would equal no row, though the column may hold those letters.
func (r *reader) checkBase64(v connection.Value, target *model.Target, field string, path []string) {
	if v.IsNull() || !showsBytes(target, field) {
		return
	}
	for _, item := range itemsOf(v) {
		if item.Kind() != connection.Text {
			continue
		}
		if _, err := connection.Parse(connection.Bytes, item.String()); err != nil {
			r.refuse(path, err.Error()+"; "+field+" holds bytes, so encode the value")
		}
	}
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
