package live

import (
	"context"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/query/execute"
)

// freeSnapshot is the size up to which a snapshot counts as part of its subscriptions, whose number is limited.
const freeSnapshot = 64 << 10

// snapshot is what one read found. It is kept only until each subscriber has taken it, or a later one.
type snapshot struct {
	// failure is set if the read failed. If neither it nor outline is, the list's parent was not found.
	failure *gqlerror.Error
	outline *outline
	result  *execute.Result
	written *execute.Written
	bytes   int

	// untaken counts the subscriptions that it is offered to. account, if set, holds its memory meanwhile.
	untaken int
	account *budget.Account
}

// outline is all that a subscription remembers of the last page that it sent.
type outline struct {
	// rows run in the direction of travel. After the page's own, of which there are size, comes the one beyond.
	rows     []row
	size     int
	backward bool
	digest   uint64
	// missing names the sources that a partial page goes without.
	missing string
}

type row struct {
	id string
	// part and place say where it stands in the list. place holds the values of the order, packed.
	part   int
	place  string
	digest uint64
}

// index turns the index of a row in the page into that in rows, and back.
func (o *outline) index(i int) int {
	if o.backward {
		return o.size - 1 - i
	}
	return i
}

func (p *Page) snapshotOf(ctx context.Context, read *execute.LiveRead, result *execute.Result) (*snapshot, error) {
	s := &snapshot{result: result}
	if p.needsGo(read.Step) {
		s.written = read.Digest(result)
	} else {
		var err error
		s.written, err = read.Write(ctx, result)
		if err != nil {
			return nil, err
		}
	}
	s.bytes = 2 * s.written.Bytes // the rows take about as much

	page := result.Page
	edges := travelled(page)
	o := &outline{
		rows: make([]row, len(edges)), size: len(page.Edges), backward: page.Backward(),
		digest: s.written.Page, missing: strings.Join(page.Missing, " "),
	}
	var place []byte
	for i, e := range edges {
		place = place[:0]
		for _, v := range result.Level.Place(e) {
			place = v.Pack(place)
		}
		o.rows[i] = row{id: p.hub.service.Config.IDs.Encode(result.Level.ID(e)), part: e.Part, place: string(place)}
		if i < o.size {
			o.rows[i].digest = s.written.Rows[o.index(i)]
		}
	}
	s.outline = o
	return s, nil
}

// publish offers what a read found to those that it was made for, and to the others if it is new.
func (p *Page) publish(found finding, joiners map[*Subscription]struct{}) {
	s := found.snapshot
	if s == nil {
		return
	}
	s.untaken++
	defer s.release()
	if found.changed {
		for subscription := range p.subscribers {
			subscription.offer(s)
		}
	}
	for subscription := range joiners {
		if !subscription.closed {
			p.subscribers[subscription] = struct{}{}
			subscription.offer(s)
		}
	}
	if s.account != nil {
		s.account.AwaitClient(func() { go p.withdraw(s) })
	}
}

// withdraw frees a snapshot that slow clients have left waiting while memory is short. They get a new one when
// they ask.
func (p *Page) withdraw(s *snapshot) {
	p.hub.mu.Lock()
	defer p.hub.mu.Unlock()
	for subscription := range p.subscribers {
		if subscription.latest == s {
			subscription.offer(nil)
			subscription.behind = true
		}
	}
}

// release is called for each subscription that no longer waits to take the snapshot, which may be nil.
func (s *snapshot) release() {
	if s == nil {
		return
	}
	s.untaken--
	if s.untaken == 0 {
		s.account.Close()
	}
}

// order returns the IDs of the page's rows.
func (o *outline) order() []string {
	ids := make([]string, o.size)
	for i := range ids {
		ids[i] = o.rows[i].id
	}
	if o.backward {
		slices.Reverse(ids)
	}
	return ids
}
