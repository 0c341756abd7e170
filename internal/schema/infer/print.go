package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

type printer struct{ strings.Builder }

func (p *printer) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// comment keeps to one line, whatever a name or a database's message holds.
func (p *printer) comment(indent, text string) {
	p.line("%s# %s", indent, strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "?"), unicode.IsControl), " "))
}

// description drops the control characters that the public schema's block strings cannot hold.
func (p *printer) description(indent, text string) {
	printable := func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}
	text = strings.TrimSpace(strings.Map(printable, text))
	if text != "" {
		p.line("%s%s", indent, quote(text))
	}
}

func quote(text string) string { return (&ast.Value{Kind: ast.StringValue, Raw: text}).String() }

// list spells a directive's argument, with no brackets around a single item.
func list(items []string) string {
	if len(items) == 1 {
		return quote(items[0])
	}
	return "[" + strings.Join(mapped(items, quote), ", ") + "]"
}

func fields(columns []*column) []string {
	return mapped(columns, func(c *column) string { return c.field })
}

// directive spells a directive from the names and values of its arguments, without those whose value is empty.
func directive(name string, pairs ...string) string {
	var arguments []string
	for pair := range slices.Chunk(pairs, 2) {
		if value := pair[1]; value != "" && value != "[]" {
			arguments = append(arguments, pair[0]+": "+value)
		}
	}
	if arguments == nil {
		return " @" + name
	}
	return " @" + name + "(" + strings.Join(arguments, ", ") + ")"
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (s *schema) print() string {
	p := &printer{}
	p.line("# Inferred from tables, keys and indexes. Edit it freely, then run `riffle check`.")
	p.line("# Clients can read every row, and every field that is not @hidden: remove what they should not.")
	if len(s.leftOut) > 0 {
		p.line("")
	}
	for _, note := range s.leftOut {
		p.comment("", note)
	}
	p.root(s)
	for _, t := range s.tables {
		p.line("")
		if !t.link && !s.Unindexed {
			p.lacking(t)
		}
		p.object(t)
		if !t.link {
			p.filter(t)
			p.sort(t.all)
		}
		for _, r := range t.relations {
			if r.listing != nil {
				p.sort(r.listing)
			}
		}
	}
	for _, e := range s.enums {
		p.line("\nenum %s {", e.name)
		for i, value := range e.values {
			p.line("  %s%s", value, when(strings.ToLower(value) != e.labels[i], directive("stored", "as", quote(e.labels[i]))))
		}
		p.line("}")
	}
	return p.String()
}

// root names the connections first, so that a word that is its own plural goes to the list.
func (p *printer) root(s *schema) {
	tables := slices.DeleteFunc(slices.Clone(s.tables), func(t *table) bool { return t.link })
	plurals := mapped(tables, func(t *table) string { return s.root.take(words.camel, t.noun.plural()) })
	p.line("\ntype Query {")
	for i, t := range tables {
		p.connection(plurals[i], t.all, "")
		for j, set := range slices.Insert(t.uniques(), 0, t.key) {
			if j > 0 && sameSet(set, t.key) || slices.ContainsFunc(set, func(c *column) bool { return !c.usable() }) {
				continue
			}
			candidates := []words{t.noun, t.noun.plus("by").plus(split(strings.Join(fields(set), " and "))...)}
			arguments := mapped(set, func(c *column) string { return c.field + ": " + c.scalar() + "!" })
			p.line("  %s(%s): %s @find", s.root.take(words.camel, candidates[min(j, 1):]...), strings.Join(arguments, ", "), t.noun.pascal())
		}
	}
	p.line("}")
}

func (p *printer) connection(name string, l *listing, relation string) {
	if l.scan {
		p.comment("  ", "No index finds these rows in order, so each page scans."+when(l.remedy != "", " Remedy: "+l.remedy))
	}
	node := l.table.noun.pascal()
	sort := ""
	if l.sort != nil {
		sort = quote(l.sort.name)
	}
	p.line("  %s%s: %sConnection!%s%s", name, when(l.table.filterable, "(filter: "+l.table.filterName()+")"), node,
		directive("paginate", "sort", sort, "scan", when(l.scan, "true")), relation)
}

// oftenText matches the binary types in which applications on MySQL, such as MediaWiki, keep text.
var oftenText = regexp.MustCompile(`^(varbinary\(|tinyblob$|mediumblob$)`)

func (p *printer) object(t *table) {
	if t.link {
		p.comment("", "A link table. With every field hidden, it is not in the public schema.")
	}
	for _, note := range t.notes {
		p.comment("", note)
	}
	for _, index := range t.Indexes {
		if len(index.Keys) > 0 && index.Keys[0].Column.SQL != "" {
			p.comment("", fmt.Sprintf("The index %q gives no order, since it starts with an expression. To sort by that, add a field with @column(sql: …).", index.Name))
		}
	}
	p.description("", t.Comment)
	key := list(mapped(t.key, func(c *column) string { return c.Name }))
	p.line("type %s%s%s {", t.noun.pascal(), when(!t.link, " implements Node"),
		directive("rows", "source", quote(t.source.Name), "table", quote(t.Name), "keyColumns", when(key != `"id"`, key)))
	if !t.link {
		p.line("  id: ID!")
	}
	for _, c := range t.columns {
		if c.leftOut != "" {
			p.comment("  ", fmt.Sprintf("The column %q is left out: %s", c.Name, c.leftOut))
			continue
		}
		if !t.link && !c.isSecret() && oftenText.MatchString(c.Type) && c.Kind == connection.Bytes {
			asText := "CONVERT(`" + strings.ReplaceAll(c.Name, "`", "``") + "` USING utf8mb4) COLLATE utf8mb4_bin"
			p.comment("  ", "Bytes, in base64. If they are text, read them with"+directive("column", "sql", quote(asText))+", which no index serves.")
		}
		p.description("  ", c.Comment)
		// NOT NULL does not keep out JSON's own null.
		p.line("  %s: %s%s%s%s%s", c.field, c.scalar(), when(!c.Nullable && c.Kind != connection.JSON, "!"),
			when(model.ColumnName(c.field) != c.Name, directive("column", "name", quote(c.Name))),
			when(t.link || c.isSecret(), " @hidden"), when(c.isSecret(), " # "+c.secret))
	}
	for _, r := range t.relations {
		through := ""
		if r.through != nil {
			through = quote(r.through.noun.pascal())
		}
		relation := directive("relation", "through", through, "from", list(fields(r.from)), "to", list(fields(r.to)))
		if r.listing != nil {
			p.connection(r.name, r.listing, relation)
		} else {
			p.line("  %s: %s%s", r.name, r.target.noun.pascal(), relation)
		}
	}
	p.line("}")
}

func (c *column) scalar() string {
	switch {
	case c.enum == nil:
		return model.ScalarFor(c.ColumnInfo)
	case c.Kind == connection.List:
		return model.ListOf(c.enum.name, c.ColumnInfo)
	}
	return c.enum.name
}

func (p *printer) filter(t *table) {
	if !t.filterable {
		return
	}
	p.line("\ninput %s {", t.filterName())
	for _, f := range t.filters {
		p.line("  %s: %s%s", f.name, f.typ,
			directive("filter", "field", when(f.name != f.field, quote(f.field)), "op", when(f.op != string(connection.Eq), f.op)))
	}
	p.line("}")
}

// lacking says which fields would have a sort and a filter with --unindexed.
func (p *printer) lacking(t *table) {
	columns := slices.DeleteFunc(t.unindexed(), func(c *column) bool { return c.foreign }) // its relation has a remedy
	if len(columns) > 0 {
		p.comment("", "No index serves a sort or a filter by "+strings.Join(fields(columns), ", ")+". To offer them anyway: riffle init --unindexed")
	}
}

func (p *printer) sort(l *listing) {
	if !l.ownsSort {
		return
	}
	p.line("\nenum %s {", l.sort.name)
	taken := names{}
	name := func(o order) string {
		parts := mapped(o, func(k orderKey) string { return k.field + when(k.Descending, " desc") })
		return taken.take(words.upper, split(strings.Join(parts, " then ")))
	}
	if len(l.sort.indexed) == 0 {
		p.line("  %s%s", name(order{}.total(l.table)), directive("sort", "key", "true"))
	}
	for _, o := range l.sort.indexed {
		p.line("  %s%s", name(o), directive("sort", "by", o.by()))
	}
	for _, o := range l.sort.scanned {
		p.line("  %s%s", name(o), directive("sort", "by", o.by(), "scan", "true"))
	}
	p.line("}")
}

// shown returns the orders as a sort enum has them: the key's is spelled out, but for the parent's part.
func (l *listing) shown() []order {
	return mapped(l.orders, func(o order) order {
		if len(o) > 0 {
			return o
		}
		return slices.DeleteFunc(o.total(l.table), func(k orderKey) bool { return slices.Contains(l.front, k.column) })
	})
}

func (o order) by() string {
	return list(mapped(o, func(k orderKey) string {
		return k.field + when(k.Descending, " DESC") + when(k.NullsFirst && !k.Descending, " NULLS FIRST") + when(!k.NullsFirst && k.Descending, " NULLS LAST")
	}))
}
