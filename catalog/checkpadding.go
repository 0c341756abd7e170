package catalog

import (
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// checkPadding warns of a relation from PostgreSQL's char(n) to other text. The first is served with its
// padding, as "a  ", which the "a" of a varchar does not equal.
func (k *checker) checkPadding(f *model.Field, near, far *tableFacts, from, to connection.ColumnInfo) {
	if isPadded(from) && to.Kind == connection.Text && !isPadded(to) {
		k.Warnings.add(f.Definition.Position, `%s matches %q of %s, which is padded with spaces, with %q of %s, which is not, `+
			`so a short value finds no row; read the first with @column(sql: "%[2]s::text")`, f.Path(), from.Name, near, to.Name, far)
	}
}

func isPadded(c connection.ColumnInfo) bool {
	return strings.HasPrefix(c.Type, "character(") || c.Type == "bpchar"
}
