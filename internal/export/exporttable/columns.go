package exporttable

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/export/batch"
	"github.com/riffle-graphql/riffle/internal/export/readmodel"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Text is in byte order, which is that of a merge. json keeps the text that it is given.
var typeNames = map[connection.Kind]string{
	connection.Bool: "boolean", connection.Int: "bigint", connection.Float: "double precision", connection.Decimal: "numeric",
	connection.Text: "text", connection.Bytes: "bytea", connection.Time: "timestamptz", connection.Date: "date",
	connection.UUID: "uuid", connection.JSON: "json",
}

// describe returns what each of a type's tables holds in a slot. Of a service, the schema says.
func describe(ctx context.Context, p *batch.Plan, t *model.Type, slot int) (infos []connection.ColumnInfo, err error) {
	c := t.Columns[slot]
	required := slices.Contains(t.Key, slot) || slices.ContainsFunc(t.Fields, func(f *model.Field) bool {
		return f.Role == model.Column && f.Slots[0] == slot && f.Definition.Type.NonNull
	})
	for _, table := range t.Tables {
		info := connection.ColumnInfo{Kind: c.Kind, Item: c.Item, Nullable: !required}
		if database, ok := p.Sources[table.Source].(connection.Describer); ok {
			if info, err = database.Column(ctx, table.Name, c); err != nil {
				return nil, err
			}
		}
		infos = append(infos, info)
	}
	return infos, nil
}

// defineColumns returns the list of columns for CREATE TABLE, in the order that a rowWriter writes them.
func defineColumns(ctx context.Context, p *batch.Plan, layout *readmodel.Table) (string, error) {
	const label = ` text COLLATE "C" NOT NULL`
	columns := []string{readmodel.TypeColumn + label, readmodel.ShardColumn + label, readmodel.OriginColumn + label, readmodel.RankColumn + " bytea NOT NULL"}
	for _, c := range layout.Columns {
		var infos []connection.ColumnInfo
		for _, h := range c.Holds {
			more, err := describe(ctx, p, h.Type, h.Slot)
			if err != nil {
				return "", err
			}
			infos = append(infos, more...)
		}
		name := typeFor(c, infos)
		if name == "" {
			return "", fmt.Errorf("the tables of %s store %s in types that no one column can hold; store it in one type, or give the fields different names", p.Field.Path(), c.Name)
		}
		if len(c.Name) > maxName {
			return "", fmt.Errorf("%s is too long for the name of a column; give the field at most %d characters", c.Name, maxName)
		}
		if strings.HasPrefix(name, "text") {
			name += ` COLLATE "C"`
		}
		if len(c.Holds) == len(p.Field.Target.Members) && every(infos, func(i connection.ColumnInfo) bool { return !i.Nullable }) {
			name += " NOT NULL"
		}
		columns = append(columns, readmodel.Quote(c.Name)+" "+name)
	}
	return strings.Join(columns, ", "), nil
}

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// typeFor returns a type from which clients get the same as from all of the columns, or "".
func typeFor(c *readmodel.Column, infos []connection.ColumnInfo) string {
	first := infos[0]
	kinds := func(allowed ...connection.Kind) bool {
		return every(infos, func(i connection.ColumnInfo) bool { return slices.Contains(allowed, i.Kind) })
	}
	// A key is also spelled in global IDs, so it may change its kind only where that keeps its spelling.
	shownAs := func(formats ...model.Format) bool {
		return every(c.Holds, func(h readmodel.Held) bool {
			return !slices.Contains(h.Type.Key, h.Slot) && slices.Contains(formats, h.Field.Scalar.Format)
		})
	}
	switch {
	case kinds(connection.List) && typeNames[first.Item] != "" && every(infos, func(i connection.ColumnInfo) bool { return i.Item == first.Item }):
		return typeNames[first.Item] + "[]"
	case kinds(connection.JSON) && every(infos, func(i connection.ColumnInfo) bool { return i.Type == "jsonb" }):
		return "jsonb"
	case kinds(first.Kind):
		return typeNames[first.Kind]
	case kinds(connection.Int, connection.Float, connection.Decimal):
		return "numeric"
	case kinds(connection.Time, connection.Date) && shownAs(model.DateTime):
		return "timestamptz"
	case kinds(connection.Text, connection.UUID), kinds(connection.Text, connection.UUID, connection.Int, connection.Decimal) && shownAs(model.String, model.ID):
		return "text"
	}
	return ""
}

// checkOrders refuses a connection whose sources put in order, in their own way, what it sorts or compares.
func checkOrders(ctx context.Context, p *batch.Plan, f *model.Field) error {
	var fields []string
	for _, sort := range f.Connection.Sorts {
		for _, key := range sort.Keys {
			fields = append(fields, key.Field)
		}
	}
	for _, filter := range f.Connection.Filters {
		if slices.Contains([]connection.Op{connection.Gt, connection.Gte, connection.Lt, connection.Lte}, filter.Op) {
			fields = append(fields, filter.Field)
		}
	}
	for _, m := range f.Target.Members {
		slots := slices.Clone(m.Type.Key)
		for _, name := range fields {
			if field := m.Type.Field(name); field != nil {
				slots = append(slots, field.Slots...)
			}
		}
		for _, slot := range slots {
			infos, err := describe(ctx, p, m.Type, slot)
			if err != nil {
				return err
			}
			for i, info := range infos {
				if info.Collation != "" {
					return fmt.Errorf("a read model cannot order %q of %q as %s does: %s", m.Type.Columns[slot], m.Type.Tables[i].Name, f.Path(), info.Collation)
				}
			}
		}
	}
	return nil
}

// defineIndexes returns the keys of the indexes that a connection needs: one for each order, and one more for
// each EQ or IN filter that an index of its own tables serves.
func defineIndexes(ctx context.Context, p *batch.Plan, f *model.Field) (indexes []string, _ error) {
	layout := readmodel.Of(f)
	for _, sort := range f.Connection.Sorts {
		for _, m := range f.Target.Members {
			fronts := layout.Fronts(m)
			indexes = append(indexes, indexKeys(fronts, sort))
			for _, filter := range f.Connection.Filters {
				switch field := m.Type.Field(filter.Field); {
				case filter.Op != connection.Eq && filter.Op != connection.In:
				case filter.Field == model.TypeName:
					indexes = append(indexes, indexKeys(slices.Concat(fronts, []string{readmodel.TypeColumn}), sort))
				case field != nil && field.Role == model.GlobalID: // it leaves too few rows to need their order
					indexes = append(indexes, indexKeys(layout.Names(m.Type, field.Slots), new(model.Sort)))
				case field != nil:
					indexed, err := leadsAnIndex(ctx, p, m.Type, field.Slots[0])
					if err != nil {
						return nil, err
					}
					if indexed {
						indexes = append(indexes, indexKeys(slices.Concat(fronts, layout.Names(m.Type, field.Slots)), sort))
					}
				}
			}
		}
	}
	return indexes, nil
}

func leadsAnIndex(ctx context.Context, p *batch.Plan, t *model.Type, slot int) (bool, error) {
	database, ok := p.Sources[t.Tables[0].Source].(connection.Describer)
	if !ok {
		return false, nil
	}
	q := &connection.Query{Table: t.Tables[0].Name, Match: []connection.Column{t.Columns[slot]}}
	plan, err := database.Explain(ctx, q)
	return plan.Front, err
}

func indexKeys(fronts []string, sort *model.Sort) string {
	var order []connection.Key
	for _, name := range fronts {
		order = append(order, connection.Key{Column: connection.Column{Name: name}})
	}
	var names, keys []string
	for _, key := range append(order, readmodel.Order(sort, false)...) {
		if slices.Contains(names, key.Column.Name) {
			continue
		}
		text := readmodel.Quote(key.Column.Name)
		if key.Descending {
			text += " DESC"
		}
		if key.NullsFirst && !key.Descending {
			text += " NULLS FIRST"
		} else if !key.NullsFirst && key.Descending {
			text += " NULLS LAST"
		}
		names = append(names, key.Column.Name)
		keys = append(keys, text)
	}
	return strings.Join(keys, ", ")
}
