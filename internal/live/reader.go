package live

import (
	"context"
	"encoding/binary"
	"reflect"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/structkey"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/guard"
)

// reader sees each call that one read of a page makes. It passes them to the round, and notes what they gave.
type reader struct {
	host *Host
	// round is nil if the page is read alone. Its lock guards calls, which counts those that have not ended.
	round *round
	calls int
	// keepsReads is true if the footprint is to have the reads.
	keepsReads bool

	mu        sync.Mutex
	footprint Footprint
	// answers is a digest of the reads and their rows. It is a sum, since calls end in any order.
	answers       uint64
	questions     []question
	questionBytes int
}

// Fetch implements [guard.Interceptor].
func (r *reader) Fetch(ctx context.Context, source string, reads []connection.Read, fetch guard.FetchFunc) (rows []connection.Rows, err error) {
	identity := caller.Of(ctx)
	shape, asked, size := digestReads(reads)
	q := question{kind: callKind{source, identity.Key(source), shape}, identity: identity, reads: reads, fetch: fetch, asked: asked}
	if r.round == nil {
		rows, err = fetch(ctx, reads)
	} else {
		rows, err = r.round.fetch(&call{ctx: ctx, reader: r, question: &q})
	}
	r.note(&q, rows, err)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.questions = append(r.questions, q)
	r.questionBytes += size
	return rows, err
}

// note takes in the answer to a question.
func (r *reader) note(q *question, rows []connection.Rows, err error) {
	source := q.kind.source
	digest := execute.Mix(execute.Mix(xxhash.Sum64String(source), q.asked), digestRows(rows))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers += digest
	r.footprint.Failed = r.footprint.Failed || err != nil
	if r.keepsReads {
		for i, read := range q.reads {
			noted := SourceRead{Source: source, Read: read}
			if err == nil && i < len(rows) {
				noted.Rows = rows[i]
			}
			r.footprint.Reads = append(r.footprint.Reads, noted)
		}
	}
}

// forProbes returns the questions to keep, or nil if they are too large.
func (r *reader) forProbes() []question {
	if r.questionBytes > maxRemembered {
		return nil
	}
	kept := slices.Clone(r.questions)
	for i := range kept {
		kept[i].reads = remembered(kept[i].reads)
	}
	return kept
}

var scratch = sync.Pool{New: func() any { return &structkey.Key{Aside: reflect.TypeFor[connection.Value]()} }}

// digestReads returns a digest of the kinds of query among some reads, and one of all that the reads ask.
// size is about the memory that they hold.
func digestReads(reads []connection.Read) (shape, asked uint64, size int) {
	const perRead, perByte = 160, 3
	key := scratch.Get().(*structkey.Key)
	defer scratch.Put(key)
	queries := map[*connection.Query]uint64{}
	var shapes []uint64
	for _, read := range reads {
		query, known := queries[read.Query]
		if !known {
			key.Shape, key.Values = key.Shape[:0], key.Values[:0]
			key.Add(read.Query)
			own := xxhash.Sum64(key.Shape)
			if !slices.Contains(shapes, own) {
				shapes = append(shapes, own)
				shape += own
			}
			query = execute.Mix(own, xxhash.Sum64(key.Values))
			queries[read.Query] = query
			size += perByte * (len(key.Shape) + len(key.Values))
		}
		b := binary.AppendUvarint(key.Values[:0], uint64(read.Limit))
		key.Values = pack(pack(pack(b, read.Equal), read.After.Values), read.Before.Values)
		asked = execute.Mix(execute.Mix(asked, query), xxhash.Sum64(key.Values))
		size += perRead + len(key.Values)
	}
	return shape, asked, size
}

func digestRows(answers []connection.Rows) (digest uint64) {
	key := scratch.Get().(*structkey.Key)
	defer scratch.Put(key)
	for _, rows := range answers {
		b := rows.Estimate.Pack(binary.AppendVarint(key.Values[:0], int64(rows.Len)))
		key.Values = pack(b, rows.Cells)
		digest = execute.Mix(digest, xxhash.Sum64(key.Values))
	}
	return digest
}

func pack(b []byte, values []connection.Value) []byte {
	b = binary.AppendUvarint(b, uint64(len(values)))
	for _, v := range values {
		b = v.Pack(b)
	}
	return b
}
