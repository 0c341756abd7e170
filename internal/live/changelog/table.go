package changelog

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"
	"unicode"

	"github.com/riffle-graphql/riffle/connection"
)

// table is a table of the schema, as its database describes it.
type table struct {
	nameInSQL string
	// label is what its entries call it.
	label string
	key   []keyColumn
	// refusal says why it cannot have triggers, or is empty.
	refusal string
}

// keyColumn is a column of a key: as the schema names it, and as it is stored.
type keyColumn struct {
	column connection.Column
	connection.ColumnInfo
}

// describe looks a table up, but for its label.
func (l *Log) describe(ctx context.Context, name string) (*table, error) {
	info, err := l.describer.Table(ctx, name)
	if err != nil {
		return nil, err
	}
	t := new(table)
	if t.nameInSQL, err = l.db.NameInSQL(ctx, name); err != nil {
		return nil, err
	}
	if info.View {
		t.refusal = "it is a view"
	}
	spelled := t.nameInSQL
	for _, column := range l.keys[name] {
		if column.Name == "" || column.Path != "" {
			t.refusal = "its key is not made of plain columns"
			continue
		}
		stored, err := l.describer.Column(ctx, name, column)
		if err != nil {
			return nil, err
		}
		t.key = append(t.key, keyColumn{column, stored})
		spelled += stored.Name
	}
	if strings.ContainsFunc(spelled, endsQuoting) {
		t.refusal = "its name or its key's has a backslash, a dollar sign or a control character"
	}
	return t, nil
}

// endsQuoting reports whether a character could end a string, a function's body or a comment in some script.
func endsQuoting(r rune) bool { return r == '\\' || r == '$' || unicode.IsControl(r) }

// keyParts returns the arguments of the JSON object that holds the key of the row OLD or NEW.
func (t *table) keyParts(d dialect, row string) string {
	var parts []string
	for i, c := range t.key {
		if t.firstNamed(c.Name) == i {
			parts = append(parts, d.keyPart(row, c))
		}
	}
	return strings.Join(parts, ", ")
}

// firstNamed finds a column of the key. Two types may read one column as different kinds.
func (t *table) firstNamed(name string) int {
	for i, c := range t.key {
		if c.Name == name {
			return i
		}
	}
	return -1
}

// shortName returns a name for a table's trigger or function, which stays within every engine's limit.
func (t *table) shortName() string {
	const room = 32
	plain := strings.Map(func(r rune) rune {
		switch {
		case r == '.':
			return '_'
		case r == '_' || r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)):
			return unicode.ToLower(r)
		}
		return -1
	}, t.label)
	return fmt.Sprintf("%.*s_%08x", room, plain, crc32.ChecksumIEEE([]byte(t.label)))
}

func quote(mark, text string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

func literal(text string) string { return quote("'", text) }

// unquote reads a name in backticks.
func unquote(name string) string { return strings.ReplaceAll(name[1:len(name)-1], "``", "`") }
