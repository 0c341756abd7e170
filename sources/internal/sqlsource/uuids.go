package sqlsource

import (
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// uuidSpelling is one way to store UUIDs. The zero value is lowercase text with hyphens.
type uuidSpelling struct{ binary, upper, bare bool }

func learnUUIDs(stored connection.Kind, samples []connection.Value) uuidSpelling {
	if stored != connection.Text {
		return uuidSpelling{binary: true}
	}
	return uuidSpelling{
		upper: slices.ContainsFunc(samples, func(v connection.Value) bool { return strings.ContainsAny(v.String(), "ABCDEF") }),
		bare:  len(samples) > 0 && len(samples[0].String()) == 32,
	}
}

func (u uuidSpelling) spell(id connection.Value) connection.Value {
	if u.binary {
		return connection.BytesValue(id.Bytes())
	}
	text := id.String()
	if u.upper {
		text = strings.ToUpper(text)
	}
	if u.bare {
		text = strings.ReplaceAll(text, "-", "")
	}
	return connection.TextValue(text)
}

func (u uuidSpelling) String() string {
	if u.binary {
		return "of 16 bytes"
	}
	return "in the spelling of the first rows, as in " + u.spell(connection.UUIDValue([16]byte{0xab, 0xcd})).String()
}

// readUUIDs reads a column's values as UUIDs. One in another spelling can be shown, but cannot be a key.
func (c *Column) readUUIDs(u uuidSpelling) {
	c.Expected = "a UUID " + u.String()
	c.orderBySpelling()
	c.Fit = func(v connection.Value) Fitted { return Fitted{Value: u.spell(v)} }
	c.Lift = func(v connection.Value, key bool) (connection.Value, bool) {
		id, ok := v.Convert(connection.UUID)
		if !ok {
			return v, !key
		}
		return id, !key || u.spell(id) == v
	}
}
