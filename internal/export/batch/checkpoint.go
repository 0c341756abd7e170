package batch

import (
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
)

// formatVersion is that of the checkpoint format, which is the JSON of the types in this file.
const formatVersion = 1

// Header is what a run fixes at its start.
type Header struct {
	Version  int      `json:"version"`
	Criteria Criteria `json:"criteria"`
	Snapshot bool     `json:"snapshot,omitempty"`
	// Marks has an entry for each table.
	Marks []Mark `json:"marks"`
	// First and Last are the ends of the list. They are nil if it was empty.
	First *Position `json:"first"`
	Last  *Position `json:"last"`
}

// Mark is the highest value in a table's ever-growing column: NULL if it had no rows.
type Mark struct {
	Type   string `json:"type"`
	Shard  string `json:"shard,omitempty"`
	Source string `json:"source"`
	Table  string `json:"table"`
	// Column is empty if the table has no such column.
	Column string `json:"column"`
	Value  Value  `json:"value"`
}

// The states of a batch.
const (
	Started = "started"
	Done    = "done"
)

// Record is what a checkpoint keeps of a batch.
type Record struct {
	Number      int      `json:"batch"`
	State       string   `json:"state"`
	First       Position `json:"first"`
	Last        Position `json:"last"`
	Count       int      `json:"count"`
	Fingerprint string   `json:"fingerprint"`
	// Size and Sum are the length and the CRC-32C of an output file, up to the end of the batch.
	Size int64  `json:"size,omitempty"`
	Sum  uint32 `json:"crc32c,omitempty"`
}

// Progress is how far a run has got.
type Progress struct {
	// Done is the last batch that is done, and Started one after it that may be. Either may be nil.
	Done, Started *Record
	Rows          int
	Finished      bool
}

// Add notes a batch's new state.
func (p *Progress) Add(r Record) {
	if r.State == Started {
		p.Started = &r
	} else {
		p.Done = &r
		p.Started = nil
		p.Rows += r.Count
	}
}

// Next returns the number of the first batch that is not done.
func (p *Progress) Next() int {
	if p.Done == nil {
		return 1
	}
	return p.Done.Number + 1
}

// Position is a [connection.Position] as it is written down.
type Position struct {
	Type   string  `json:"type"`
	Shard  string  `json:"shard,omitempty"`
	Values []Value `json:"values"`
}

// Position returns the position of a row.
func (p *Plan) Position(e connection.Edge) Position {
	at := p.Layout.PositionOf(e)
	written := Position{Type: at.Type, Shard: at.Shard}
	for _, v := range at.Values {
		written.Values = append(written.Values, Value{v})
	}
	return written
}

func (p *Position) inList() *connection.Position {
	at := &connection.Position{Type: p.Type, Shard: p.Shard}
	for _, v := range p.Values {
		at.Values = append(at.Values, v.Value)
	}
	return at
}

func (p Position) String() string {
	return fmt.Sprint(strings.TrimSuffix(p.Type+"@"+p.Shard, "@"), " ", p.Values)
}

// Value is written as "null", or as its kind, a colon and its spelling. One that JSON could not carry so is
// "packed:" and the base64 of [connection.Value.Pack].
type Value struct{ connection.Value }

// MarshalText implements [encoding.TextMarshaler].
func (v Value) MarshalText() ([]byte, error) {
	if v.IsNull() {
		return []byte("null"), nil
	}
	text := v.String()
	if back, err := connection.Parse(v.Kind(), text); err == nil && back == v.Value && utf8.ValidString(text) {
		return []byte(v.Kind().String() + ":" + text), nil
	}
	return base64.StdEncoding.AppendEncode([]byte("packed:"), v.Pack(nil)), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (v *Value) UnmarshalText(written []byte) (err error) {
	name, text, _ := strings.Cut(string(written), ":")
	v.Value = (connection.Value{})
	if name == "null" {
		return nil
	}
	for kind := connection.Bool; kind < connection.List; kind++ {
		if kind.String() == name {
			v.Value, err = connection.Parse(kind, text)
			return err
		}
	}
	if packed, err := base64.StdEncoding.DecodeString(text); err == nil && name == "packed" {
		if values, _ := connection.Unpack(packed); len(values) == 1 {
			v.Value = values[0]
			return nil
		}
	}
	return fmt.Errorf("%.60q is not a value", written)
}
