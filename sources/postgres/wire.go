package postgres

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// decoder reads results in the binary format, and keeps the first error.
type decoder struct {
	texts sqlsource.Texts
	err   error
}

// epoch is the start of the year 2000, from which PostgreSQL counts, in Unix time.
const epoch = 946_684_800

// value reads a cell. A statement casts to text all types that are not known here.
func (d *decoder) value(oid uint32, raw []byte) connection.Value {
	if raw == nil {
		return connection.Value{}
	}
	switch size := len(raw); {
	case oid == pgtype.Int8OID && size == 8:
		return connection.IntValue(int64(binary.BigEndian.Uint64(raw)))
	case oid == pgtype.TextOID || oid == pgtype.VarcharOID || oid == pgtype.BPCharOID || oid == pgtype.NameOID:
		return connection.TextValue(d.texts.Copy(raw))
	case (oid == pgtype.TimestamptzOID || oid == pgtype.TimestampOID) && size == 8:
		return timestamp(int64(binary.BigEndian.Uint64(raw)))
	case oid == pgtype.Int4OID && size == 4:
		return connection.IntValue(int64(int32(binary.BigEndian.Uint32(raw))))
	case oid == pgtype.Int2OID && size == 2:
		return connection.IntValue(int64(int16(binary.BigEndian.Uint16(raw))))
	case oid == pgtype.BoolOID && size == 1:
		return connection.BoolValue(raw[0] != 0)
	case oid == pgtype.UUIDOID && size == 16:
		return connection.UUIDValue([16]byte(raw))
	case oid == pgtype.NumericOID && size >= 8 && size == 8+2*int(binary.BigEndian.Uint16(raw)):
		var scratch [64]byte
		v, err := connection.Parse(connection.Decimal, d.texts.Copy(appendNumeric(scratch[:0], raw)))
		if err == nil {
			return v
		}
	case oid == pgtype.Float8OID && size == 8:
		return connection.FloatValue(math.Float64frombits(binary.BigEndian.Uint64(raw)))
	case oid == pgtype.Float4OID && size == 4:
		return rounding.Widen(math.Float32frombits(binary.BigEndian.Uint32(raw)))
	case oid == pgtype.DateOID && size == 4:
		return date(int32(binary.BigEndian.Uint32(raw)))
	case oid == pgtype.OIDOID && size == 4:
		return connection.IntValue(int64(binary.BigEndian.Uint32(raw)))
	case oid == pgtype.ByteaOID:
		return connection.BytesValue(raw)
	case oid == pgtype.JSONOID:
		return connection.JSONValue(d.texts.Copy(raw))
	case oid == pgtype.JSONBOID && size > 1: // after the version of the format
		return connection.JSONValue(d.texts.Copy(raw[1:]))
	case arrays[oid] != 0:
		if v, ok := d.array(arrays[oid], raw); ok {
			return v
		}
	}
	if d.err == nil {
		d.err = fmt.Errorf("cannot read %d bytes of the type with OID %d", len(raw), oid)
	}
	return connection.Value{}
}

func timestamp(micros int64) connection.Value {
	if micros == math.MaxInt64 || micros == math.MinInt64 {
		return connection.Infinity(connection.Time, int(micros>>63|1))
	}
	return connection.TimeValue(time.Unix(epoch+micros/1e6, micros%1e6*1e3))
}

func date(days int32) connection.Value {
	if days == math.MaxInt32 || days == math.MinInt32 {
		return connection.Infinity(connection.Date, int(days>>31|1))
	}
	return connection.DateValue(time.Unix(epoch+int64(days)*86400, 0).UTC())
}

// appendNumeric spells a numeric: its number of digits, the weight of the first, a sign and a scale,
// and then the digits, in base 10,000.
func appendNumeric(b, raw []byte) []byte {
	word := func(i int) int { return int(binary.BigEndian.Uint16(raw[2*i:])) }
	count, weight, scale := word(0), int(int16(word(1))), word(3)
	switch word(2) {
	case 0xC000:
		return append(b, "NaN"...)
	case 0xD000:
		return append(b, "Infinity"...)
	case 0xF000:
		return append(b, "-Infinity"...)
	case 0x4000:
		b = append(b, '-')
	}
	digit := func(power int) int {
		if i := weight - power; i >= 0 && i < count {
			return word(4 + i)
		}
		return 0
	}
	padded := func(n int) {
		b = append(b, byte('0'+n/1000), byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10))
	}
	b = strconv.AppendInt(b, int64(digit(max(weight, 0))), 10)
	for power := weight - 1; power >= 0; power-- {
		padded(digit(power))
	}
	if scale == 0 {
		return b
	}
	b = append(b, '.')
	end := len(b) + scale
	for power := -1; len(b) < end; power-- {
		padded(digit(power))
	}
	return b[:end]
}

// array reads an array as a list, with a list inside for each further dimension. It starts with its
// number of dimensions, two words that are not needed, and each dimension's length and first subscript.
func (d *decoder) array(item uint32, raw []byte) (connection.Value, bool) {
	if len(raw) < 12 {
		return connection.Value{}, false
	}
	dimensions := int(binary.BigEndian.Uint32(raw))
	if dimensions == 0 {
		return connection.ListValue(), true
	}
	if dimensions < 0 || dimensions > 6 || len(raw) < 12+8*dimensions {
		return connection.Value{}, false
	}
	rest := raw[12+8*dimensions:]
	return d.dimension(item, raw[12:12+8*dimensions], &rest)
}

func (d *decoder) dimension(item uint32, bounds []byte, rest *[]byte) (connection.Value, bool) {
	if len(*rest) < 4 {
		return connection.Value{}, false
	}
	if len(bounds) == 0 {
		size := int(int32(binary.BigEndian.Uint32(*rest)))
		*rest = (*rest)[4:]
		if size < 0 || size > len(*rest) {
			return connection.Value{}, size == -1
		}
		cell := (*rest)[:size]
		*rest = (*rest)[size:]
		return d.value(item, cell), true
	}
	length := binary.BigEndian.Uint32(bounds)
	items := make([]connection.Value, 0, min(length, 16))
	for range length {
		v, ok := d.dimension(item, bounds[8:], rest)
		if !ok {
			return v, false
		}
		items = append(items, v)
	}
	return connection.ListValue(items...), length > 0
}
