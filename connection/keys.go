package connection

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"
)

const (
	// MinSecretLength is the fewest characters that a cursor secret may have.
	MinSecretLength = 32
	// MaxCursorLength is the most characters in a cursor that Riffle issues or accepts.
	MaxCursorLength = 128 << 10

	cursorVersion = 1
	headerSize    = 3 // the version and the key's ID
	tagSize       = aes.BlockSize
)

var cursorEncoding = base64.RawURLEncoding.Strict()

// Keys signs and encrypts cursors. It is safe for concurrent use.
type Keys struct {
	keys []*key
	ttl  int64 // seconds
}

// NewKeys returns keys derived from secrets: the first signs, and all verify. If ttl is not zero,
// cursors expire after between one and two times ttl, rounded up to a second.
func NewKeys(secrets []string, ttl time.Duration) (*Keys, error) {
	if len(secrets) == 0 {
		return nil, errors.New("cursors need a secret; make one with: openssl rand -base64 32")
	}
	if ttl < 0 {
		return nil, fmt.Errorf("the lifetime of cursors is %v; give a positive one, or 0 for no expiry", ttl)
	}
	k := &Keys{ttl: int64((ttl + time.Second - 1) / time.Second)}
	for i, secret := range secrets {
		if n := utf8.RuneCountInString(secret); n < MinSecretLength {
			return nil, fmt.Errorf("cursor key %d has %d characters and needs %d; make one with: openssl rand -base64 32", i+1, n, MinSecretLength)
		}
		derived, err := deriveKey(secret)
		if err != nil {
			return nil, err
		}
		k.keys = append(k.keys, derived)
	}
	return k, nil
}

// expiry moves in whole steps, so that a position keeps its cursor for a while: clients compare them as strings.
func (k *Keys) expiry() uint32 {
	if k.ttl == 0 {
		return 0
	}
	return uint32(min((time.Now().Unix()/k.ttl+2)*k.ttl, 1<<32-1))
}

// open returns the payload of a cursor that one of the keys sealed, and that key.
func (k *Keys) open(cursor string) ([]byte, *key, bool) {
	if len(cursor) > MaxCursorLength {
		return nil, nil, false
	}
	raw, err := cursorEncoding.DecodeString(cursor)
	if err != nil || len(raw) < headerSize+tagSize {
		return nil, nil, false
	}
	for _, key := range k.keys {
		if key.header != [headerSize]byte(raw) {
			continue
		}
		s := key.get()
		payload := append([]byte(nil), raw[headerSize+tagSize:]...)
		tag := raw[headerSize:][:tagSize]
		s.crypt(payload, tag)
		valid := hmac.Equal(s.tag(key.header[:], payload), tag)
		key.sealers.Put(s)
		if valid {
			return payload, key, true
		}
	}
	return nil, nil, false
}

type key struct {
	header  [headerSize]byte
	sealers sync.Pool
	// lastFilter is the latest large filter that was fingerprinted.
	lastFilter atomic.Pointer[hashedFilter]
}

func deriveKey(secret string) (*key, error) {
	material, err := hkdf.Key(sha256.New, []byte(secret), nil, "riffle cursor v1", 3*32+2)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(material[:32])
	if err != nil {
		return nil, err
	}
	k := &key{header: [headerSize]byte{cursorVersion, material[96], material[97]}}
	k.sealers.New = func() any {
		return &sealer{block: block, mac: hmac.New(sha256.New, material[32:64]), print: hmac.New(sha256.New, material[64:96])}
	}
	return k, nil
}

func (k *key) get() *sealer { return k.sealers.Get().(*sealer) }

// sealer holds the state and buffers of one key for one goroutine, so that a cursor allocates nothing.
type sealer struct {
	block           cipher.Block
	mac, print      hash.Hash
	buf             []byte
	sum             [sha256.Size]byte
	counter, stream [aes.BlockSize]byte
}

// seal appends the cursor whose header, room for a tag, and payload are in raw, which it overwrites.
// The tag is the IV, as in the SIV construction, so equal payloads give equal cursors.
func (s *sealer) seal(dst, raw []byte) []byte {
	tag, payload := raw[headerSize:][:tagSize], raw[headerSize+tagSize:]
	copy(tag, s.tag(raw[:headerSize], payload))
	s.crypt(payload, tag)
	return cursorEncoding.AppendEncode(dst, raw)
}

func (s *sealer) tag(header, payload []byte) []byte {
	s.mac.Reset()
	s.mac.Write(header)
	s.mac.Write(payload)
	return s.mac.Sum(s.sum[:0])[:tagSize]
}

// crypt is AES-CTR in place. cipher.NewCTR would allocate a copy of the key schedule for each cursor.
func (s *sealer) crypt(data, iv []byte) {
	s.counter = [aes.BlockSize]byte(iv)
	for len(data) > 0 {
		s.block.Encrypt(s.stream[:], s.counter[:])
		data = data[subtle.XORBytes(data, data, s.stream[:]):]
		for i := len(s.counter) - 1; i >= 0; i-- {
			s.counter[i]++
			if s.counter[i] != 0 {
				break
			}
		}
	}
}
