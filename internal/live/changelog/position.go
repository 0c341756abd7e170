package changelog

import (
	"math"
	"slices"
)

// Position is how far a reader has got. Its JSON is a stored format.
type Position struct {
	// Seq is the highest sequence number seen, and Written the time of that entry. If the log no longer has
	// such an entry, it has been pruned, restored or made anew.
	Seq     int64 `json:"seq"`
	Written int64 `json:"written"`
	Gaps    []Gap `json:"gaps,omitempty"`
	// Versions holds the version of each table that had triggers. See [TableStatus].
	Versions map[string]string `json:"versions"`
}

// Gap is a range of sequence numbers, both ends included, in which entries may still appear.
type Gap struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Since is when it was last known to be in use, in microseconds by the database's clock.
	Since int64 `json:"since"`
}

// maxGaps bounds the size of a read's statement. With so many, a reader waits for some to close.
const maxGaps = 2000

// nowhere is a position in no log.
var nowhere = Position{Seq: math.MaxInt64 - 1, Written: -1}

// isIn reports whether a log still has all that follows the position.
func (p *Position) isIn(h head) bool {
	return h.anchor == p.Written && (len(p.Gaps) == 0 || p.Gaps[0].From > h.oldest)
}

// unread returns the ranges that may hold entries that the reader has not seen, in order.
func (p *Position) unread() []Gap {
	return append(slices.Clip(p.Gaps), Gap{From: p.Seq + 1, To: math.MaxInt64})
}

// gapsAfter returns the gaps that are left once some entries, which are in order, have been seen.
func (p *Position) gapsAfter(entries []entry) []Gap {
	var left []Gap
	for _, gap := range p.unread() {
		isTail := gap.To == math.MaxInt64
		for ; len(entries) > 0 && entries[0].seq <= gap.To; entries = entries[1:] {
			seen := entries[0]
			if isTail {
				gap.Since = seen.written
			}
			if seen.seq > gap.From {
				left = append(left, Gap{gap.From, seen.seq - 1, gap.Since})
			}
			gap.From = seen.seq + 1
		}
		if !isTail && gap.From <= gap.To {
			left = append(left, gap)
		}
	}
	return left
}
