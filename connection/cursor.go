package connection

import (
	"encoding/binary"
	"strings"
	"time"
)

// A cursor's payload is, in this order:
//
//	flags        1 byte, saying which optional sections follow
//	fingerprint  4 parts of 3 bytes
//	expiry       optional: Unix seconds in 4 bytes
//	pins         optional: their number, then for each a part's digest and a value
//	stragglers   optional: the sources' digest and the number of gaps, then for each a bitmap of
//	             sources, a byte of flags, a key space's digest if any, and a list of values
//	position     a key space's digest, then the values
//
// Numbers of things, and values, are packed as by Value.Pack.
const (
	hasExpiry = 1 << iota
	hasPins
	hasStragglers
)

const (
	gapAfter = 1 << iota
	gapHasKeySpace
)

// cursor is a decoded cursor.
type cursor struct {
	argument string
	key      *key
	print    fingerprint
	frontier frontier
	pins     []pin
}

// stamp is what all the cursors of a page have in common.
type stamp struct {
	key    *key
	print  fingerprint
	expiry uint32
	pins   []pin
}

func (l *Listing) appendCursor(dst []byte, st *stamp, at gap, others []stragglers) ([]byte, error) {
	s := st.key.get()
	defer st.key.sealers.Put(s)
	b := append(append(s.buf[:0], st.key.header[:]...), make([]byte, tagSize+1)...)
	for _, part := range st.print {
		b = append(b, part[:]...)
	}
	var flags byte
	if st.expiry != 0 {
		flags |= hasExpiry
		b = binary.LittleEndian.AppendUint32(b, st.expiry)
	}
	if len(st.pins) > 0 {
		flags |= hasPins
		b = IntValue(int64(len(st.pins))).Pack(b)
		for _, p := range st.pins {
			b = p.mark.Pack(append(b, p.part[:]...))
		}
	}
	if len(others) > 0 {
		flags |= hasStragglers
		b = l.appendStragglers(b, others)
	}
	b[headerSize+tagSize] = flags
	b = append(b, l.keySpaces[at.keySpace].id[:]...)
	for _, v := range at.values {
		b = v.Pack(b)
	}
	if cursorEncoding.EncodedLen(len(b)) > MaxCursorLength {
		return dst, Errorf(Internal, "this row's sort values do not fit a cursor of %d characters; sort by a shorter field", MaxCursorLength)
	}
	s.buf = b
	return s.seal(dst, b), nil
}

func (l *Listing) appendStragglers(b []byte, others []stragglers) []byte {
	b = IntValue(int64(len(others))).Pack(append(b, l.sourceNames[:]...))
	for _, a := range others {
		b = append(b, a.sources[:(len(l.sources)+7)/8]...)
		var head byte
		if a.side > 0 {
			head = gapAfter
		}
		if a.keySpace == noKeySpace {
			b = append(b, head)
		} else {
			b = append(append(b, head|gapHasKeySpace), l.keySpaces[a.keySpace].id[:]...)
		}
		b = ListValue(a.values...).Pack(b)
	}
	return b
}

const restart = "start again from the first page"

// decode opens the cursor given as an argument, which stands at one side of its row. It checks all that
// does not depend on the parent.
func (l *Listing) decode(r *Request, argument, text string, side int) (*cursor, error) {
	if text == "" {
		return nil, nil
	}
	payload, key, ok := r.Keys.open(text)
	if !ok {
		return nil, invalidCursor(argument)
	}
	c := &cursor{argument: argument, key: key}
	d := cursorReader{reader: reader{rest: string(payload)}, list: l}
	expiry := d.cursor(c, side)
	want := key.fingerprint(l, r)
	want[0] = c.print[0]
	switch changed := c.print.changed(want); {
	case d.failed && !d.foreign:
		return nil, invalidCursor(argument)
	case expiry != 0 && time.Now().Unix() >= expiry:
		return nil, Errorf(CursorExpired, "the cursor in %q has expired; %s", argument, restart)
	case len(changed) > 0 && !c.belongsToAny(l, r.parents()):
		return nil, mismatch(argument, append([]string{fingerprintParts[0]}, changed...))
	case len(changed) > 0:
		return nil, mismatch(argument, changed)
	case d.foreign:
		return nil, mismatch(argument, fingerprintParts[:1])
	}
	return c, nil
}

func (c *cursor) belongsTo(l *Listing, parent Parent) bool {
	return c.print[0] == c.key.parentPart(l, parent)
}

func (c *cursor) belongsToAny(l *Listing, parents []Parent) bool {
	for _, parent := range parents {
		if c.belongsTo(l, parent) {
			return true
		}
	}
	return false
}

func invalidCursor(argument string) *Error {
	return Errorf(CursorInvalid, "the cursor in %q is not one that this server issued; %s", argument, restart)
}

func mismatch(argument string, changed []string) *Error {
	err := Errorf(CursorMismatch, "the cursor in %q is from a query with another %s; %s", argument, strings.Join(changed, " and "), restart)
	err.Changed = append(err.Changed, changed...)
	return err
}

type cursorReader struct {
	reader
	list *Listing
	// foreign is set when the payload is sound, but names key spaces or sources that the list does not have.
	foreign bool
}

func (d *cursorReader) cursor(c *cursor, side int) (expiry int64) {
	flags := d.number(1)
	for i := range c.print {
		copy(c.print[i][:], d.take(3))
	}
	if flags&^(hasExpiry|hasPins|hasStragglers) != 0 {
		d.fail()
	}
	if flags&hasExpiry != 0 {
		expiry = int64(d.number(4))
	}
	if flags&hasPins != 0 {
		for n := d.value().Int(); n > 0 && !d.failed; n-- {
			c.pins = append(c.pins, pin{d.digest(), d.value()})
		}
	}
	if flags&hasStragglers != 0 {
		c.frontier.stragglers = d.stragglers()
	}
	id := d.digest()
	values := make([]Value, 0, d.count())
	for d.rest != "" {
		values = append(values, d.value())
	}
	c.frontier.gap = gap{values: values, keySpace: d.keySpace(id, values), side: side}
	return expiry
}

func (d *cursorReader) stragglers() []stragglers {
	if d.digest() != d.list.sourceNames {
		d.reject()
	}
	var others []stragglers
	for n := d.value().Int(); n > 0 && !d.failed; n-- {
		a := stragglers{gap: listEdge(-1)}
		copy(a.sources[:], d.take(uint64(len(d.list.sources)+7)/8))
		head := d.number(1)
		if head&gapAfter != 0 {
			a.side = 1
		}
		if head&gapHasKeySpace == 0 {
			a.values = d.values()
		} else {
			id := d.digest()
			a.values = d.values()
			a.keySpace = d.keySpace(id, a.values)
		}
		others = append(others, a)
	}
	return others
}

func (d *cursorReader) values() []Value {
	v := d.value()
	if v.kind != List {
		d.fail()
		return nil
	}
	return v.Items()
}

func (d *cursorReader) digest() (id digest) {
	copy(id[:], d.take(uint64(len(id))))
	return id
}

func (d *cursorReader) keySpace(id digest, values []Value) int {
	i := d.list.keySpaceOf(id)
	if i < 0 || d.list.keySpaces[i].width != len(values) {
		d.reject()
	}
	return i
}

func (d *cursorReader) reject() {
	d.foreign = d.foreign || !d.failed
	d.fail()
}
