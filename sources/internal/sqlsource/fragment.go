package sqlsource

import (
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// mark is on each side of a placeholder's number. No engine takes it in SQL.
const mark = "\x00"

// fragment returns SQL that can be written into statements any number of times, as that of a plain column can.
// Where it binds a value it has a placeholder, which a statement's [Writer] turns into a parameter.
func (r *resolver) fragment(write func(*Writer)) string {
	if r.err != nil {
		return ""
	}
	w := &Writer{dialect: r.dialect, values: &r.values, fragment: true}
	write(w)
	return string(w.sql)
}

// writer returns one for a statement that may have the fragments so far.
func (r *resolver) writer() *Writer { return &Writer{dialect: r.dialect, values: &r.values} }

func (w *Writer) placeholder(v connection.Value) {
	w.SQL(mark).Int(len(*w.values)).SQL(mark)
	*w.values = append(*w.values, v)
}

// expand writes SQL up to the end of its last placeholder, and returns the rest.
func (w *Writer) expand(sql string) string {
	for {
		before, rest, _ := strings.Cut(sql, mark)
		digits, after, found := strings.Cut(rest, mark)
		if !found {
			return sql
		}
		i, err := strconv.Atoi(digits)
		if err != nil || i < 0 || i >= len(*w.values) { // an author's own NUL, which the engine will refuse
			return sql
		}
		w.sql = append(w.sql, before...)
		w.bindPlaceholder(i)
		sql = after
	}
}

// bindPlaceholder uses one parameter for all copies of a fragment where it can, so that the planner sees them as equal.
func (w *Writer) bindPlaceholder(i int) {
	if number, ok := w.numbers[i]; ok {
		w.SQL("$").Int(number)
		return
	}
	if w.blank {
		w.parameter(connection.Value{})
	} else {
		w.parameter((*w.values)[i])
	}
	if !w.dialect.Numbered {
		return
	}
	if w.numbers == nil {
		w.numbers = map[int]int{}
	}
	w.numbers[i] = len(w.args)
}
