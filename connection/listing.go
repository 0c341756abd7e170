package connection

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxSources is the most sources that one list can merge.
const MaxSources = 256

// Part is the rows that one table gives to a list. Parts with the same Type and Shard hold rows of one key space:
// a row may move between them, and one that is on two of them is served once.
type Part struct {
	Type, Shard string
	SourceName  string
	Source      Source
	// Query's order is the list's sort keys, then the columns of the row's key that are not among them.
	Query *Query
	// Pin is the ever-growing column that ends a pinned walk.
	Pin Column
}

// Listing is an ordered list of rows from one or more tables. It is safe for concurrent use.
type Listing struct {
	name        string
	sorted      int    // the number of sort keys
	order       []byte // the sort's keys and directions, packed for fingerprints
	tie         int    // 1 if types, shards and keys ascend, and -1 if they descend
	parts       []part
	keySpaces   []keySpace // in order of type and shard
	sources     []string   // in order of name
	sourceNames digest     // of the sources' names
	copy        *copied    // where pages are read from, if not from the parts
}

// keySpace is a type and a shard label. A key identifies a row only within one, so rows that tie in the sort's
// keys are ordered by key space first, and then by key.
type keySpace struct {
	id    digest
	width int // the number of values in a position
	parts int // the number of parts that hold its rows
}

type part struct {
	Part
	keySpace, source   int // indexes into those of the listing
	id                 digest
	reversed, counting *Query
}

// digest stands for a name in a cursor, which has no room for the name itself.
type digest [4]byte

func digestOf(names ...string) digest {
	sum := sha256.Sum256([]byte(strings.Join(names, "\x00")))
	return digest(sum[:])
}

// NewListing returns the merge of parts. Cursors are bound to the list's name and to the names and
// directions of its sort keys, which lead the order of every part.
func NewListing(name string, sortKeys []string, parts []Part) (*Listing, error) {
	if len(parts) == 0 {
		return nil, fmt.Errorf("list %s has no parts", name)
	}
	l := &Listing{name: name, sorted: len(sortKeys), tie: 1}
	for i, p := range parts {
		order, lead := p.Query.Order, parts[0].Query.Order
		if len(order) < l.sorted || !slices.EqualFunc(order[:l.sorted], lead[:l.sorted], sameDirection) {
			return nil, fmt.Errorf("list %s: the order of part %d does not start with the sort's keys", name, i)
		}
		counting := *p.Query
		counting.Columns = nil
		l.parts = append(l.parts, part{
			Part: p, id: digestOf(p.Type, p.Shard, p.SourceName, p.Query.Table), reversed: p.Query.Reversed(), counting: &counting,
		})
		l.sources = append(l.sources, p.SourceName)
	}
	slices.Sort(l.sources)
	l.sources = slices.Compact(l.sources)
	if len(l.sources) > MaxSources {
		return nil, fmt.Errorf("list %s merges %d sources, and the most is %d", name, len(l.sources), MaxSources)
	}
	l.sourceNames = digestOf(l.sources...)
	l.describeOrder(sortKeys)
	return l, l.rankKeySpaces()
}

func sameDirection(a, b Key) bool { return a.Direction == b.Direction }

func (l *Listing) describeOrder(sortKeys []string) {
	order := l.parts[0].Query.Order
	if len(order) > 0 && order[max(l.sorted-1, 0)].Descending {
		l.tie = -1
	}
	for i, name := range sortKeys {
		l.order = TextValue(name).Pack(l.order)
		l.order = BoolValue(order[i].Descending).Pack(l.order)
		l.order = BoolValue(order[i].NullsFirst).Pack(l.order)
	}
	l.order = BoolValue(l.tie < 0).Pack(l.order)
}

func (l *Listing) rankKeySpaces() error {
	ranked := make([]*part, len(l.parts))
	for i := range l.parts {
		ranked[i] = &l.parts[i]
	}
	compare := func(a, b *part) int { return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Shard, b.Shard)) }
	slices.SortFunc(ranked, compare)
	for i, p := range ranked {
		if i == 0 || compare(ranked[i-1], p) != 0 {
			id := digestOf(p.Type, p.Shard)
			if l.keySpaceOf(id) >= 0 {
				return errors.New("cursors cannot tell " + p.Type + " " + p.Shard + " from another member of " + l.name + "; rename it")
			}
			l.keySpaces = append(l.keySpaces, keySpace{id: id, width: len(p.Query.Order)})
		}
		p.keySpace = len(l.keySpaces) - 1
		p.source, _ = slices.BinarySearch(l.sources, p.SourceName)
		l.keySpaces[p.keySpace].parts++
		if l.keySpaces[p.keySpace].width != len(p.Query.Order) {
			return fmt.Errorf("list %s: the parts of %s have keys of different lengths", l.name, p.Type)
		}
	}
	return nil
}

func (l *Listing) keySpaceOf(id digest) int {
	return slices.IndexFunc(l.keySpaces, func(m keySpace) bool { return m.id == id })
}
