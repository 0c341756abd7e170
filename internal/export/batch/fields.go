package batch

import (
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// column is one of the plan's Fields, in one member.
type column struct {
	// field is nil for the type's name, and where the member lacks the field.
	field *model.Field
	// key is the name in JSON, with its colon. It is empty where the member lacks the field.
	key string
}

func exportable(f *model.Field) bool {
	return f != nil && !f.Hidden && (f.Role == model.Column || f.Role == model.GlobalID)
}

func (p *Plan) chooseFields() error {
	members := p.Field.Target.Members
	known := []string{model.TypeName}
	for _, m := range members {
		for _, f := range m.Type.Fields {
			if exportable(f) && !slices.Contains(known, f.Name) {
				known = append(known, f.Name)
			}
		}
	}
	if len(p.Fields) == 0 && !p.Whole {
		p.Fields = known
		if len(members) == 1 {
			p.Fields = known[1:]
		}
	}
	for i, name := range p.Fields {
		switch {
		case slices.Contains(p.Fields[:i], name):
			return fmt.Errorf("the fields have %s twice; keep one", name)
		case slices.Contains(known, name):
		case slices.ContainsFunc(members, func(m model.Member) bool { return m.Type.Field(name) != nil }):
			return fmt.Errorf("%s is hidden, computed, a relation or takes arguments; export only fields that show a column, or the id", name)
		default:
			return fmt.Errorf("%s has no field %q; %s", p.Field.Target.Name, name, nearest.Or(name, known, fmt.Sprint("choose from ", known)))
		}
	}
	for _, m := range members {
		columns, slots := make([]column, len(p.Fields)), []int(nil)
		for i, name := range p.Fields {
			if f := m.Type.Field(name); exportable(f) {
				columns[i] = column{f, `"` + name + `":`}
				slots = append(slots, f.Slots...)
			} else if name == model.TypeName {
				columns[i].key = `"` + name + `":`
			}
		}
		for slot := 0; p.Whole && slot < len(m.Type.Columns); slot++ {
			slots = append(slots, slot)
		}
		p.columns = append(p.columns, columns)
		p.slots = append(p.slots, slots)
	}
	return nil
}

// Show returns Fields[i] of a row as clients see it: an enum by its name, and a list or a JSON field as JSON.
// It is NULL where the row's type lacks the field.
func (p *Plan) Show(e connection.Edge, i int) (v connection.Value, err error) {
	part := &p.Layout.Parts[e.Part]
	c := p.columns[part.Member][i]
	switch f := c.field; {
	case c.key == "":
		return v, nil
	case f == nil:
		return connection.TextValue(part.Type.Name), nil
	case f.Role == model.GlobalID:
		return connection.TextValue(p.IDs.Encode(part.ID(e.Row))), nil
	}
	s, typ := c.field.Scalar, c.field.Definition.Type
	v = e.Row[part.Cells[c.field.Slots[0]]]
	switch {
	case scalar.IsNull(v) && typ.NonNull:
		err = scalar.ErrNull
	case scalar.IsNull(v):
		v = connection.Value{}
	case s.Depth > 0 || s.Format == model.JSON:
		var text []byte
		text, err = scalar.Append(nil, s, typ, v)
		v = connection.JSONValue(string(text))
	default:
		v, err = scalar.Show(s, v)
	}
	if err != nil {
		return v, p.unshowable(e, c.field, err)
	}
	return v, nil
}

// AppendJSON appends a row as the object that the API gives for it, on one line.
func (p *Plan) AppendJSON(b []byte, e connection.Edge) (_ []byte, err error) {
	part, start := &p.Layout.Parts[e.Part], len(b)
	b = append(b, '{')
	for _, c := range p.columns[part.Member] {
		if c.key == "" {
			continue
		}
		if len(b) > start+1 {
			b = append(b, ',')
		}
		b = append(b, c.key...)
		switch {
		case c.field == nil:
			b = scalar.AppendString(b, part.Type.Name)
		case c.field.Role == model.GlobalID:
			b = scalar.AppendString(b, p.IDs.Encode(part.ID(e.Row)))
		default:
			v, from := e.Row[part.Cells[c.field.Slots[0]]], len(b)
			if b, err = scalar.Append(b, c.field.Scalar, c.field.Definition.Type, v); err != nil {
				return b, p.unshowable(e, c.field, err)
			}
			if v.Kind() == connection.JSON || v.Kind() == connection.List {
				flatten(b[from:])
			}
		}
	}
	return append(b, '}'), nil
}

// flatten puts stored JSON on one line. A line break in it can only be white space.
func flatten(text []byte) {
	for i, c := range text {
		if c == '\n' || c == '\r' {
			text[i] = ' '
		}
	}
}

func (p *Plan) unshowable(e connection.Edge, f *model.Field, err error) error {
	return fmt.Errorf("cannot export %s of the row %s: %w", f.Path(), p.Position(e), err)
}
