package catalog

import (
	"regexp"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// placeholder is a :claim or an $argument in an author's SQL, and the bytes that it takes up.
type placeholder struct {
	claim, argument string
	start, end      int
	// mayBeSQL is true if the colon may be SQL's own: in a slice such as a[1:n], or straight after a value, as in
	// json_object('a':n).
	mayBeSQL bool
}

// sqlToken matches, in this order: text and comments, which hold no placeholder; a dollar quote's opening;
// a cast; a claim; an argument; a word, which may have a $ in it; and a square bracket.
var sqlToken = regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|` + "`[^`]*`" + `|--[^\n]*|/\*.*?\*/` +
	`|(?P<quote>\$\w*\$)|::+` +
	`|:(?P<claim>[A-Za-z_]\w*(?:\.\w+)*)|:\{(?P<bracedClaim>[^\s{}'"]+)\}` +
	`|\$(?P<argument>[A-Za-z_]\w*)|\w[\w$]*|[\[\]]`)

// checkSpaces warns of what comes with SQL that is pasted from a web page. A database's own error would not name it.
func (b *builder) checkSpaces(d *ast.Directive, arg *ast.Argument) {
	if arg.Name != "sql" && arg.Name != "where" {
		return
	}
	text := arg.Value.Raw
	for _, item := range arg.Value.Children {
		text += "\n" + item.Value.Raw
	}
	if strings.Contains(sqlToken.ReplaceAllString(text, ""), "\u00a0") {
		b.warnings.add(arg.Position, "the SQL of @%s has a no-break space, which a database takes for a letter; type a plain space in its place", d.Name)
	}
}

// placeholders finds those in an author's SQL.
func placeholders(sql string) (found []placeholder) {
	var subscripts []bool // for each open bracket, whether it is a subscript and not an ARRAY[…]
	for at := 0; at < len(sql); {
		m := sqlToken.FindStringSubmatchIndex(sql[at:])
		if m == nil {
			break
		}
		group := func(name string) string {
			i := 2 * sqlToken.SubexpIndex(name)
			if m[i] < 0 {
				return ""
			}
			return sql[at+m[i] : at+m[i+1]]
		}
		p := placeholder{claim: group("claim") + group("bracedClaim"), argument: group("argument"), start: at + m[0], end: at + m[1]}
		before, token := sql[:p.start], sql[p.start:p.end]
		inSubscript := len(subscripts) > 0 && subscripts[len(subscripts)-1]
		switch {
		case group("quote") != "":
			if length := strings.Index(sql[p.end:], token); length >= 0 {
				p.end += length + len(token)
			}
		case token == "[":
			subscripts = append(subscripts, !opensArray.MatchString(before))
		case token == "]":
			subscripts = subscripts[:max(len(subscripts)-1, 0)]
		case p.argument != "" || p.claim != "":
			p.mayBeSQL = group("claim") != "" && (inSubscript || endsInValue.MatchString(before))
			found = append(found, p)
		}
		at = p.end
	}
	return found
}

var (
	opensArray  = regexp.MustCompile(`(?i)\bARRAY\s*$`)
	endsInValue = regexp.MustCompile(`(['"]\s*|[\w)\]])$`)
)
