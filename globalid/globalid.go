// Package globalid reads and writes the IDs of types that implement Node.
//
// A global ID is base64url, without padding, of
//
//	Type[@shard]:key[:key…]
//
// In the shard label and the keys, % is written %25 and : is written %3A. The encoding is lasting, and is
// not secret: restrictions apply to every look-up.
package globalid

import (
	"encoding/base64"
	"errors"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// ID names a row.
type ID struct {
	Type string
	// Shard is empty unless the type's shards have labels.
	Shard string
	// Key has a value for each key column. Decoded values may be Text: they are converted to fit.
	Key []connection.Value
}

// Codec is an encoding of IDs. An application that has published its own supplies one.
type Codec interface {
	Encode(ID) string
	// Decode fails if the text cannot be an ID. The row, and even the type, need not exist.
	Decode(string) (ID, error)
}

// Standard is Riffle's own encoding.
type Standard struct{}

var (
	encoding = base64.RawURLEncoding.Strict()
	escape   = strings.NewReplacer("%", "%25", ":", "%3A")
	unescape = strings.NewReplacer("%25", "%", "%3A", ":")

	errMalformed = errors.New("not a global ID")
)

// Encode implements [Codec].
func (Standard) Encode(id ID) string {
	text := append(make([]byte, 0, 96), id.Type...)
	if id.Shard != "" {
		text = append(append(text, '@'), escape.Replace(id.Shard)...)
	}
	for _, v := range id.Key {
		text = append(text, ':')
		if v.Kind() == connection.Int {
			text = v.Append(text)
		} else {
			text = append(text, escape.Replace(v.String())...)
		}
	}
	return encoding.EncodeToString(text)
}

// Decode implements [Codec].
func (Standard) Decode(text string) (ID, error) {
	raw, err := encoding.DecodeString(text)
	parts := strings.Split(string(raw), ":")
	name, shard, _ := strings.Cut(parts[0], "@")
	if err != nil || len(parts) < 2 || name == "" {
		return ID{}, errMalformed
	}
	id := ID{Type: name, Shard: unescape.Replace(shard)}
	for _, part := range parts[1:] {
		id.Key = append(id.Key, connection.TextValue(unescape.Replace(part)))
	}
	return id, nil
}
