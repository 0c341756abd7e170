package sqltest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// An index is searched by the weights of a collation, in which an emoji may be past the "highest" character,
// a tab before the end of the text, "ch" one letter, and "ß" two.
func TestMySQLFindsEveryPrefixInAnIndex(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	starts := []string{"hi", "c", "C", "a", "z", "Z", "9", "s", "l", "d", "dz", "i", "u", "ß", "é", "и", "เ", "ア", "😀", "a ", "a-", "a%", "ch", "aa", "hz", "o"}
	ends := []string{"", "a", "h", "H", "e", "z", "zs", "ž", "j", "l", "·", " ", "\t", "\x00", "\x01a", "\u0301", "\u0306", "\u030a", "\u0308", "ก", "ー", "中", "\uffff", "\ufffd", "😀", "😀😀😀😀😀", "😀\t", "\ufffd\ufffd\ufffd", "\U0010ffff"}
	var rows []string
	for _, start := range starts {
		for _, end := range ends {
			rows = append(rows, fmt.Sprintf("(%d, _utf8mb4 x'%x')", len(rows), start+end))
		}
	}
	collations := []string{"utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_unicode_520_ci", "utf8mb4_czech_ci", "utf8mb4_danish_ci", "utf8mb4_bin", "utf16_unicode_ci"}
	if isMariaDB(t, db) {
		collations = append(collations, "utf8mb4_uca1400_ai_ci", "utf8mb4_thai_520_w2")
	} else {
		collations = append(collations, "utf8mb4_0900_ai_ci", "utf8mb4_hu_0900_as_cs")
	}
	s := open(t, db)
	for _, collation := range collations {
		db.Exec(t, fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, word varchar(9) COLLATE %[1]s NOT NULL, KEY (word, id)); INSERT INTO %[1]s VALUES %s",
			collation, strings.Join(rows, ", ")))
		for _, prefix := range starts {
			var got, want []string
			for _, start := range starts {
				for _, end := range ends {
					if strings.HasPrefix(start+end, prefix) {
						want = append(want, start+end)
					}
				}
			}
			q := &query{Table: collation, Order: orderBy("word, id"), Where: where("word", connection.Prefix, text(prefix))}
			for _, row := range fetch(t, s, read{Query: q, Limit: len(rows)}) {
				got = append(got, row[0].String())
			}
			slices.Sort(got)
			slices.Sort(want)
			same(t, collation+" "+prefix, got, want)
		}
	}
}
