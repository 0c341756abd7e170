package bind

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

const (
	// minShared is the size from which an input is worth remembering.
	minShared = 1 << 10
	// itemSize is what an input takes besides its text: a Value, and its place in a list.
	itemSize = 48
)

// Inputs remembers the large inputs of one request, so that a variable under a thousand aliases is parsed and
// held once. It knows an input by its address, so inputs must not change. The zero value is ready for
// concurrent use.
type Inputs struct {
	mu     sync.Mutex
	parsed map[inputKey]parsedInput
}

type inputKey struct {
	address unsafe.Pointer
	length  int
	scalar  *model.Scalar
}

// parsedInput is an input as a value of some scalar. Its items are shared, and must not be changed.
type parsedInput struct {
	value connection.Value
	items []connection.Value // of a List
	err   error
}

// parse reads an input, and charges the request for it unless it is held already.
func (r *reader) parse(s *model.Scalar, input any) parsedInput {
	size := SizeOf(input)
	r.inputBytes += size
	shared := r.Inputs
	if shared == nil || size < minShared {
		return r.parseAnew(s, input, size)
	}
	v := reflect.ValueOf(input)
	key := inputKey{address: v.UnsafePointer(), length: v.Len(), scalar: s}
	shared.mu.Lock()
	defer shared.mu.Unlock()
	parsed, known := shared.parsed[key]
	if known {
		return parsed
	}
	if shared.parsed == nil {
		shared.parsed = map[inputKey]parsedInput{}
	}
	parsed = r.parseAnew(s, input, size)
	shared.parsed[key] = parsed
	return parsed
}

// parseAnew charges first: a list that names one variable a thousand times is small until it is parsed.
func (r *reader) parseAnew(s *model.Scalar, input any, size int) (parsed parsedInput) {
	// A list is packed into a buffer that grows, and then copied.
	if err := r.Account.Charge(3 * size); err != nil {
		return parsedInput{err: err}
	}
	defer r.Account.Release(2 * size)
	parsed.value, parsed.err = scalar.Read(s, input)
	if parsed.value.Kind() == connection.List {
		parsed.items = parsed.value.Items()
	}
	return parsed
}

// SizeOf estimates the bytes of an input once it is parsed. Only text, lists and objects can be large.
func SizeOf(input any) int {
	size := itemSize
	switch input := input.(type) {
	case nil:
		return 0
	case []any:
		for _, item := range input {
			size += SizeOf(item)
		}
	case map[string]any:
		for name, field := range input {
			size += len(name) + SizeOf(field)
		}
	default:
		// That includes a json.Number, which may have any number of digits.
		if v := reflect.ValueOf(input); v.Kind() == reflect.String {
			size += v.Len()
		}
	}
	return size
}
