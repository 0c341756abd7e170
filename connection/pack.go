package connection

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/bits"
)

// Pack appends the lasting binary form of v, which [Unpack] reads. Distinct values pack differently.
//
// The first byte holds the kind and the width of a number that follows: the value itself, or the
// length of its bytes. A Time ends with four bytes of nanoseconds.
func (v Value) Pack(b []byte) []byte {
	var number uint64
	switch v.kind {
	case Null:
	case Bool, Float:
		number = uint64(v.n)
	case Int, Time, Date:
		number = uint64(v.n<<1) ^ uint64(v.n>>63)
	default:
		number = uint64(len(v.s))
	}
	width := (bits.Len64(number) + 7) / 8
	b = append(b, byte(v.kind)<<4|byte(width))
	b = binary.LittleEndian.AppendUint64(b, number)[:len(b)+width]
	if v.kind == Time {
		return binary.LittleEndian.AppendUint32(b, uint32(v.nanos))
	}
	return append(b, v.s...)
}

// Unpack reads values that [Value.Pack] appended one after another.
func Unpack(b []byte) ([]Value, error) {
	var values []Value
	r := reader{rest: string(b)}
	for r.rest != "" {
		values = append(values, r.value())
	}
	if r.failed {
		return nil, errors.New("the packed values are damaged")
	}
	return values, nil
}

// maxListDepth is above the six dimensions of a PostgreSQL array.
const maxListDepth = 8

// reader takes packed data apart. After a failure it gives zeros, so callers check once, at the end.
type reader struct {
	rest   string
	depth  int
	failed bool
}

func (r *reader) fail() { r.rest, r.failed = "", true }

func (r *reader) take(n uint64) string {
	if n > uint64(len(r.rest)) {
		r.fail()
		return ""
	}
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}

func (r *reader) number(width byte) uint64 {
	var b [8]byte
	copy(b[:], r.take(uint64(width)))
	return binary.LittleEndian.Uint64(b[:])
}

// count returns how many values are left, going only by their lengths.
func (r *reader) count() (n int) {
	for ahead := *r; ahead.rest != ""; n++ {
		head := byte(ahead.number(1))
		number := ahead.number(head & 15)
		switch Kind(head >> 4) {
		case Null, Bool, Int, Float, Date:
		case Time:
			ahead.take(4)
		default:
			ahead.take(number)
		}
	}
	return n
}

func (r *reader) value() Value {
	head := byte(r.number(1))
	v, number := Value{kind: Kind(head >> 4)}, r.number(head&15)
	switch v.kind {
	case Null:
	case Bool, Float:
		v.n = int64(number)
	case Int, Time, Date:
		v.n = int64(number>>1) ^ -int64(number&1)
	default:
		v.s = r.take(number)
	}
	if v.kind == Time {
		v.nanos = int32(r.number(4))
	}
	// Each value has one spelling, so that a row has one global ID.
	padded := int(head&15) != (bits.Len64(number)+7)/8 || v.kind == Null && number != 0
	if r.failed || padded || !r.wellFormed(v) {
		r.fail()
		return Value{}
	}
	return v
}

func (r *reader) wellFormed(v Value) bool {
	switch v.kind {
	case Bool:
		return v.n == 0 || v.n == 1
	case Time:
		return v.nanos >= 0 && v.nanos < 1e9
	case Date:
		return v.n%(24*60*60) == 0 || v.Infinite() != 0
	case JSON:
		return json.Valid([]byte(v.s))
	case Decimal:
		return isPlainDecimal(v.s)
	case UUID:
		return len(v.s) == 16
	case List:
		items := reader{rest: v.s, depth: r.depth + 1}
		for items.rest != "" && items.depth <= maxListDepth {
			items.value()
		}
		return items.rest == "" && !items.failed
	default:
		return v.kind < List
	}
}
