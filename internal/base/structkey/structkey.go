// Package structkey spells Go values as bytes, so that equal values can be found in a map.
//
// It goes by reflection, so a field that is added to a struct is never left out of its key.
package structkey

import (
	"bytes"
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"sync/atomic"
)

// maxDepth stops at a value that holds itself.
const maxDepth = 256

// Key is the spelling of some values. Those that differ get different keys. A value that cannot be spelled, such
// as a function, gets a key that no other has.
type Key struct {
	// Shape spells all but the values that are set aside, which Values spells.
	Shape, Values []byte
	// Aside, if set, is the type whose values, and slices of them, are set aside.
	Aside reflect.Type
}

// Of returns the key of some values, with none set aside.
func Of(values ...any) string {
	var k Key
	k.Add(values)
	return string(k.Shape)
}

// Add appends a value. Pointers count by what they lead to.
func (k *Key) Add(value any) { k.add(reflect.ValueOf(value), 0) }

var unspellable atomic.Uint64

func (k *Key) add(v reflect.Value, depth int) {
	kind := v.Kind()
	if depth > maxDepth {
		kind = reflect.Func
	}
	k.Shape = append(k.Shape, byte(kind))
	switch kind {
	case reflect.Invalid:
	case reflect.Bool:
		k.flag(v.Bool())
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		k.Shape = binary.AppendVarint(k.Shape, v.Int())
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		k.number(v.Uint())
	case reflect.Float32, reflect.Float64:
		k.number(math.Float64bits(v.Float()))
	case reflect.String:
		k.text(v.String())
	case reflect.Interface:
		if !v.IsNil() {
			k.text(v.Elem().Type().String())
		}
		k.add(v.Elem(), depth+1)
	case reflect.Pointer:
		k.add(v.Elem(), depth+1)
	case reflect.Slice, reflect.Array, reflect.Struct:
		k.addParts(v, depth)
	case reflect.Map:
		k.addMap(v, depth)
	default:
		k.number(unspellable.Add(1))
	}
}

func (k *Key) addParts(v reflect.Value, depth int) {
	switch t := v.Type(); {
	case k.Aside != nil && (t == k.Aside || v.Kind() == reflect.Slice && t.Elem() == k.Aside):
		aside := Key{Shape: k.Values}
		aside.add(v, depth)
		k.Values = aside.Shape
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			k.add(v.Field(i), depth+1)
		}
	default:
		k.flag(v.Kind() == reflect.Slice && v.IsNil())
		k.number(uint64(v.Len()))
		for i := range v.Len() {
			k.add(v.Index(i), depth+1)
		}
	}
}

func (k *Key) addMap(v reflect.Value, depth int) {
	var entries [][]byte
	for key, value := range v.Seq2() {
		var entry Key
		entry.add(key, depth+1)
		entry.add(value, depth+1)
		entries = append(entries, entry.Shape)
	}
	slices.SortFunc(entries, bytes.Compare)
	k.number(uint64(len(entries)))
	for _, entry := range entries {
		k.Shape = append(k.Shape, entry...)
	}
}

func (k *Key) flag(b bool) {
	if b {
		k.number(1)
	} else {
		k.number(0)
	}
}

func (k *Key) number(n uint64) { k.Shape = binary.AppendUvarint(k.Shape, n) }

func (k *Key) text(s string) {
	k.number(uint64(len(s)))
	k.Shape = append(k.Shape, s...)
}
