package connection

import (
	"bytes"
	"crypto/sha256"
	"slices"
)

// Criterion is a named condition or claim that a cursor is bound to. The order and repetition of
// criteria and of their values do not matter, nor does the spelling of a number.
type Criterion struct {
	Name   string
	Values []Value
}

// Digest returns a value that stands for the criterion, so that it can be a value of another.
func (c Criterion) Digest() Value {
	sum := sha256.Sum256(normalise([]Criterion{c}))
	return BytesValue(sum[:])
}

// fingerprint ties a cursor to its query. Its parts are separate so that an error can say which changed.
type fingerprint [4][3]byte

var fingerprintParts = [...]string{"connection", "order", "filter", "viewer"}

// fingerprint returns all but the first part, which belongs to a parent.
func (k *key) fingerprint(l *Listing, r *Request) fingerprint {
	s := k.get()
	defer k.sealers.Put(s)
	return fingerprint{1: s.part(1, l.order), 2: k.filterPart(s, r), 3: s.part(3, normalise(r.Viewer))}
}

// hashedFilter is a filter with its part of a fingerprint. One large variable under many aliases gives the
// same filter again and again, and comparing is quick where the text is at the same address.
type hashedFilter struct {
	criteria []Criterion
	pinned   bool
	part     [3]byte
}

// A filter is remembered if its packed size is between these.
const minRemembered, maxRemembered = 4 << 10, 2 << 20

func (k *key) filterPart(s *sealer, r *Request) [3]byte {
	same := func(a, b Criterion) bool { return a.Name == b.Name && slices.Equal(a.Values, b.Values) }
	if last := k.lastFilter.Load(); last != nil && last.pinned == r.Pinned && slices.EqualFunc(last.criteria, r.Filter, same) {
		return last.part
	}
	filter := normalise(r.Filter)
	if r.Pinned {
		filter = BoolValue(true).Pack(filter)
	}
	part := s.part(2, filter)
	if len(filter) >= minRemembered && len(filter) <= maxRemembered {
		last := &hashedFilter{pinned: r.Pinned, part: part}
		for _, c := range r.Filter {
			last.criteria = append(last.criteria, Criterion{c.Name, slices.Clone(c.Values)})
		}
		k.lastFilter.Store(last)
	}
	return part
}

func (k *key) parentPart(l *Listing, parent Parent) [3]byte {
	s := k.get()
	defer k.sealers.Put(s)
	s.buf = TextValue(parent.Shard).Pack(TextValue(l.name).Pack(s.buf[:0]))
	for _, v := range parent.Equal {
		s.buf = v.asKey().Pack(s.buf)
	}
	return s.part(0, s.buf)
}

func (s *sealer) part(number byte, data []byte) [3]byte {
	s.print.Reset()
	s.sum[0] = number
	s.print.Write(s.sum[:1])
	s.print.Write(data)
	return [3]byte(s.print.Sum(s.sum[:0]))
}

func (f fingerprint) changed(other fingerprint) []string {
	var parts []string
	for i, name := range fingerprintParts {
		if f[i] != other[i] {
			parts = append(parts, name)
		}
	}
	return parts
}

func normalise(criteria []Criterion) []byte {
	if len(criteria) == 0 {
		return nil
	}
	packed := make([][]byte, len(criteria))
	for i, c := range criteria {
		values := make([]Value, len(c.Values))
		for j, v := range c.Values {
			values[j] = v.canonical()
		}
		slices.SortFunc(values, Compare)
		packed[i] = ListValue(slices.Compact(values)...).Pack(TextValue(c.Name).Pack(nil))
	}
	slices.SortFunc(packed, bytes.Compare)
	return bytes.Join(slices.CompactFunc(packed, bytes.Equal), nil)
}

// asKey is canonical for a parent's key. One that is taken from a global ID is text, whatever its column holds.
func (v Value) asKey() Value {
	if v.kind == Text {
		for _, kind := range [...]Kind{Int, UUID} {
			if key, ok := parse(kind, v.s); ok && key.String() == v.s {
				return key
			}
		}
	}
	return v.canonical()
}

// canonical returns the same Value for all that mean the same.
func (v Value) canonical() Value {
	switch v.kind {
	case Float, Decimal:
		digits := v.digits()
		if whole, ok := parse(Int, digits); ok {
			return whole
		}
		return Value{kind: Decimal, s: digits}
	case Date:
		return Value{kind: Time, n: v.n}
	default:
		return v
	}
}
