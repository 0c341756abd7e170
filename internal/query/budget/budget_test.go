package budget

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

// newPool has room for 80 MiB, of which large requests may fill 70, and one 40.
func newPool() *Pool { return NewPool(200 * mib) }

// hold opens an account that holds some bytes until it is stopped, as a request would.
func hold(t *testing.T, p *Pool, bytes int) *Account {
	t.Helper()
	ctx, a := p.Open(t.Context())
	context.AfterFunc(ctx, a.Close)
	if err := a.Charge(bytes); err != nil {
		t.Fatal(err)
	}
	return a
}

func wantReason(t *testing.T, err error, want Reason) {
	t.Helper()
	if failure, ok := errors.AsType[*Error](err); !ok || failure.Reason != want {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func wantRunning(t *testing.T, accounts ...*Account) {
	t.Helper()
	for i, a := range accounts {
		if err := a.Err(); err != nil {
			t.Fatalf("account %d: %v", i, err)
		}
	}
}

func TestARequestStopsAtItsShare(t *testing.T) {
	p := newPool()
	ctx, a := p.Open(t.Context())
	joined, leave := a.Join(t.Context())
	defer leave()
	for range 100 {
		if err := a.Charge(39 * mib); err != nil {
			t.Fatal(err)
		}
		a.Release(39 * mib)
	}
	wantReason(t, a.Charge(41*mib), TooLarge)
	<-ctx.Done()
	<-joined.Done()
	a.Close()
	if err := a.Charge(1); err == nil || p.Stats().Held != 0 || p.Stats().Stopped[TooLarge] != 1 {
		t.Errorf("after the end: %v, %+v", err, p.Stats())
	}
}

func TestALargeRequestWaitsAndASmallOnePasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPool(), time.Now()
		first, second := hold(t, p, 35*mib), hold(t, p, 35*mib)
		hold(t, p, mib)
		if time.Since(began) != 0 {
			t.Error("the small request waited")
		}
		time.AfterFunc(patience/2, first.Close)
		hold(t, p, 20*mib)
		wantRunning(t, first, second)
		if time.Since(began) != patience/2 {
			t.Errorf("the large request waited %v", time.Since(began))
		}
	})
}

func TestTheLargestIsShedButNeverTheOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool()
		oldest, middling, largest := hold(t, p, 35*mib), hold(t, p, 10*mib), hold(t, p, 20*mib)
		last := hold(t, p, 10*mib)
		wantReason(t, largest.Err(), Busy)
		wantReason(t, last.Charge(25*mib), Busy)
		wantRunning(t, oldest, middling)
	})
}

func TestAStalledClientGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool()
		working, reading := hold(t, p, 25*mib), hold(t, p, 30*mib)
		stalled := hold(t, p, 10*mib).CloseKeeping(10 * mib)
		stalled.AwaitClient(func() { go stalled.Close() })
		time.Sleep(StalledAfter)
		reading.AwaitClient(func() { t.Error("a client that reads was dropped") })
		hold(t, p, 10*mib)
		wantReason(t, stalled.Err(), Stalled)
		wantRunning(t, working, reading)
	})
}

func TestRequestsThatAllGrowNeverDeadlockOrOverdraw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool()
		var requests sync.WaitGroup
		for range 50 {
			requests.Go(func() {
				_, a := p.Open(t.Context())
				defer a.Close()
				for i := 0; i < 30 && a.Charge(mib) == nil; i++ {
					if s := p.Stats(); s.Held > s.Capacity {
						t.Errorf("%+v", s)
					}
					time.Sleep(time.Millisecond)
				}
			})
		}
		requests.Wait()
		if s := p.Stats(); s.Held != 0 || s.Stopped[Busy] == 0 || s.Stopped[Busy] > 48 {
			t.Errorf("some should be shed, and two or more served: %+v", s)
		}
	})
}

func TestACallKeepsOnlyItsRows(t *testing.T) {
	p := newPool()
	ctx, a := p.Open(t.Context())
	defer a.Close()
	ctx, call := StartCall(ctx)
	if _, err := io.ReadAll(Reader(strings.NewReader(strings.Repeat("x", mib)), 3, NewMeter(ctx).Add)); err != nil || p.Stats().Held < 2*mib {
		t.Fatalf("%v, %+v", err, p.Stats())
	}
	if err := call.End(mib); err != nil || p.Stats().Held != mib {
		t.Fatalf("%v, %+v", err, p.Stats())
	}
	ctx, ceiling := WithCeiling(ctx, mib)
	if err := NewMeter(ctx).Add(2 * mib); err == nil || !ceiling.Passed() || ctx.Err() != nil {
		t.Errorf("past the ceiling: %v, and the request has %v", err, ctx.Err())
	}
}

func TestAJoinedContextKeepsItsValuesAndEndsWithTheAccount(t *testing.T) {
	type key struct{}
	narrower, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, parent := range []context.Context{t.Context(), narrower} {
		_, account := NewPool(5 << 20).Open(t.Context())
		joined, leave := account.Join(context.WithValue(parent, key{}, "kept"))
		child, stop := context.WithCancel(joined)
		if From(child) != account || child.Value(key{}) != "kept" || child.Err() != nil {
			t.Errorf("got the account %p, the value %v and %v", From(child), child.Value(key{}), child.Err())
		}
		if account.Charge(2<<20) == nil {
			t.Fatal("twice the share was allowed")
		}
		<-child.Done()
		stop()
		leave()
	}
}
