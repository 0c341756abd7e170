package connection_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// Clients hold cursors across upgrades. If one of these changes, the format needs a new version.
var literals = []struct {
	name, cursor string
	ttl          time.Duration
	paging       connection.Paging
	next         []int
}{
	{"plain", "AaG96X1LLkc8HfOwfzxB6sI0syUxo9YzqAWUqqoIfK-XHZkvvRc32g", 0, connection.Paging{}, []int{4, 5, 6, 7}},
	{"expiry", "AaG9-eiJecbaaSFgfxFYEdpYHc-QnjChYdwAHFMF_ZY7_zXvOdl5FMJGWuE", time.Hour, connection.Paging{}, []int{4, 5, 6, 7}},
	{"pins", "AaG93bOwd33ziTBP7kgmXgce3ugXaq1DS1ag9yFWs49GCX082QAG8NMHQnqKuCfbgbl33lRc", 0, connection.Paging{Pinned: true}, []int{4, 5, 6}},
	{"lagging", "AaG908UysMWPYFgZmcCzD7CxMfxv4tk0bUt2JuxOenBDmAVnoU6lFW3dmaUYAOUqEQ", 0, connection.Paging{AllowPartial: true}, []int{2, 4, 6, 7}},
}

func TestLiteralCursors(t *testing.T) {
	for _, c := range literals {
		synctest.Test(t, func(t *testing.T) {
			w, r := dealt(2, 6), ask(c.paging)
			r.Keys = must(connection.NewKeys([]string{secret}, c.ttl))
			if c.paging.AllowPartial {
				w.servers[1].health = down
			}
			if got := endCursor(w.page(r)); got != c.cursor {
				t.Fatalf("%s: issued %s, want %s", c.name, got, c.cursor)
			}
			w.insert(0, item{sort: [2]int{7}, id: 7})
			w.servers[1].health, r.After, r.First = up, c.cursor, new(9)
			wantOutcome(t, w.page(r), outcome{Serials: c.next, Previous: true})
		})
	}
}

// seal and unseal follow docs/cursors.md with the standard library alone.
var material = must(hkdf.Key(sha256.New, []byte(secret), nil, "riffle cursor v1", 98))

func crypt(data, tag []byte) []byte {
	out := make([]byte, len(data))
	cipher.NewCTR(must(aes.NewCipher(material[:32])), tag).XORKeyStream(out, data)
	return out
}

func seal(payload []byte) string {
	header, mac := []byte{1, material[96], material[97]}, hmac.New(sha256.New, material[32:64])
	mac.Write(slices.Concat(header, payload))
	tag := mac.Sum(nil)[:16]
	return base64.RawURLEncoding.EncodeToString(slices.Concat(header, tag, crypt(payload, tag)))
}

func unseal(cursor string) []byte {
	raw := must(base64.RawURLEncoding.DecodeString(cursor))
	return crypt(raw[19:], raw[3:19])
}

func TestCursorsAreSealedAsDocumented(t *testing.T) {
	// This is long enough that the counter carries into its next byte.
	hidden := connection.TextValue(strings.Repeat("salary", 1000))
	cursor := cursorOf(shards(1).list().PageOf(ask(connection.Paging{}), connection.Edge{Row: []connection.Value{hidden, integer(7)}}), 0)
	payload := unseal(cursor)
	if seal(payload) != cursor || payload[0] != 0 || !bytes.Equal(payload[1+12+4:], integer(7).Pack(hidden.Pack(nil))) {
		t.Errorf("the payload starts with %x", payload[:40])
	}
	if bytes.Contains(must(base64.RawURLEncoding.DecodeString(cursor)), []byte("salary")) {
		t.Error("the sort value shows")
	}
}

func FuzzCursor(f *testing.F) {
	for _, c := range literals {
		f.Add(c.cursor)
	}
	w := dealt(2, 6)
	f.Fuzz(func(t *testing.T, cursor string) {
		err := w.page(ask(connection.Paging{After: cursor})).Err
		if e, ok := errors.AsType[*connection.Error](err); cursor == "" || ok && e.Code == connection.CursorInvalid {
			return
		}
		if seal(unseal(cursor)) != strings.NewReplacer("\r", "", "\n", "").Replace(cursor) {
			t.Fatalf("a cursor without the right tag gave %v", err)
		}
	})
}

// FuzzCursorPayload gets past the tag, as a cursor from another release or a holder of the key would.
func FuzzCursorPayload(f *testing.F) {
	for _, c := range literals {
		f.Add(unseal(c.cursor), c.paging.Pinned, false)
		f.Add(unseal(c.cursor)[:20], c.paging.Pinned, true)
	}
	w := dealt(2, 6)
	f.Fuzz(func(t *testing.T, payload []byte, pinned, backward bool) {
		r := ask(connection.Paging{After: seal(payload), Pinned: pinned})
		if backward {
			r.After, r.Before = "", r.After
		}
		p := w.page(r)
		if e, ok := errors.AsType[*connection.Error](p.Err); p.Err != nil && (!ok || !strings.HasPrefix(string(e.Code), "CURSOR_")) {
			t.Fatalf("got %v (%v)", p.Err, errors.Unwrap(p.Err))
		}
		for i := range p.Edges {
			r.After, r.Before = cursorOf(p, i), ""
			outcomeOf(t, w.page(r))
		}
	})
}
