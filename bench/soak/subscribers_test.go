package soak

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/testing/livetest"
	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
)

var subscribers = flag.Int("subscribers", 256, "live lists, each on a connection of its own")

// The walks need rows that stay as they are, so subscribers follow a table of their own as well as the feed.
const (
	liveSchema = `
		extend type Query { ticks(room: Int! @filter): TickConnection! @paginate(live: true, direction: DESC) }
		extend type Customer { live: ActivityConnection! @paginate(sort: "ByTime", direction: DESC, live: true) @relation(to: "customerId") }
		type Tick implements Node @rows(source: "orders", table: "ticks") { id: ID!  number: Int! @column(name: "id")  room: Int! }`
	liveTable = "CREATE TABLE ticks (id integer PRIMARY KEY, room integer NOT NULL); CREATE INDEX ON ticks (room, id)"

	rooms, liveSize = 16, 5
)

// tick adds rows until ctx ends: number n goes in room n % rooms. One that fails is tried again, so none is skipped.
func (s *site) tick(ctx context.Context) {
	for n := 0; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if _, err := s.shop.Orders.SQL.ExecContext(ctx, "INSERT INTO ticks VALUES ($1, $2) ON CONFLICT DO NOTHING", n, n%rooms); err == nil {
			n++
		}
	}
}

// subscribe starts the writer and the subscribers.
func (s *site) subscribe(ctx context.Context, b *testing.B, group *sync.WaitGroup, t *tally) {
	group.Go(func() { s.tick(ctx) })
	for i := range *subscribers {
		group.Go(func() {
			random := rand.New(rand.NewPCG(2, uint64(i)))
			for ctx.Err() == nil {
				if err := s.follow(ctx, i, random, t); err != nil && t.add("FAULTS") <= 10 {
					b.Error(err)
				}
			}
		})
	}
}

// follow checks the events of one subscription, until it hangs up at random or its replica is replaced.
func (s *site) follow(ctx context.Context, number int, random *rand.Rand, t *tally) error {
	ctx, hangUp := context.WithTimeout(ctx, time.Duration(1+random.IntN(60))*time.Second)
	defer hangUp()
	replica, replaced := s.steady, func() bool { return false }
	if number%2 == 0 {
		slot := &s.pair[random.IntN(2)]
		replica = slot.Load()
		replaced = func() bool { return slot.Load() != replica }
	}
	field, check := s.liveList(random)
	over := []livetest.Transport{livetest.OverEvents, livetest.OverSocket}[random.IntN(2)]
	stream, err := over(ctx, replica.URL, livetest.Ask{
		Query: "subscription { list: " + field + " { reset order removed added { node { id number } } changed { node { id number } } } }",
	})
	var view livetest.View
	for err == nil {
		var result *livetest.Result
		if result, err = livetest.Receive(stream); err != nil {
			break
		}
		switch code := result.Code(); {
		case code == "SOURCE_UNAVAILABLE":
			t.add("events of an outage")
		case code != "" || result.Data.List == nil:
			return fmt.Errorf("%s gave %+v", field, result)
		default:
			t.add("events")
			if err := errors.Join(view.Apply(result.Data.List), check(view.Edges)); err != nil {
				return fmt.Errorf("%s: %w", field, err)
			}
		}
	}
	switch {
	case ctx.Err() != nil:
	case replaced() && !errors.Is(err, livetest.ErrComplete):
		t.add("subscriptions ended by a drain")
	default:
		return fmt.Errorf("%s ended: %w", field, err)
	}
	return nil
}

// liveList returns a field to subscribe to, and the check of its pages.
func (s *site) liveList(random *rand.Rand) (string, func([]livetest.Edge) error) {
	if random.IntN(2) == 0 {
		room := random.IntN(rooms)
		return fmt.Sprintf("ticks(room: %d, first: %d)", room, liveSize), func(edges []livetest.Edge) error {
			for i, e := range edges {
				if e.Node.Number%rooms != room || e.Node.Number != edges[0].Node.Number-i*rooms {
					return fmt.Errorf("the page is %+v", edges)
				}
			}
			return nil
		}
	}
	customer, ids := 1+random.IntN(customers), globalid.Standard{}
	id := ids.Encode(globalid.ID{Type: "Customer", Key: []connection.Value{connection.IntValue(int64(customer))}})
	return fmt.Sprintf("customerLive(customer: %q, first: %d)", id, liveSize), func(edges []livetest.Edge) error {
		var names []string
		for _, e := range edges {
			row, _ := ids.Decode(e.Node.ID) // a bad one gives a wrong name
			names = append(names, (&systemtest.Node{Type: row.Type, Number: e.Node.Number}).Name())
		}
		if !slices.Equal(names, s.shop.Feed(customer)[:liveSize]) {
			return fmt.Errorf("the page is %v", names)
		}
		return nil
	}
}
