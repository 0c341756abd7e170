package execute

import (
	"cmp"
	"context"

	"github.com/99designs/gqlgen/graphql"
	"golang.org/x/sync/semaphore"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/query/plan"
)

const (
	// maxLoads is how many steps of one request load at once. A step takes one more place for each
	// inputsPerPlace bytes in its arguments, so that the heavy ones go a few at a time.
	maxLoads       = 32
	inputsPerPlace = 128 << 10
)

// The estimated bytes of bookkeeping. Rows and statements are charged where they are read and built.
const (
	stepBytes   = 1 << 10 // an invocation
	futureBytes = 4 << 10 // the stack of a goroutine that waits for its turn
	parentBytes = 96      // a parent, until it is loaded
	readBytes   = 448     // one read of one table, during the load
	pageBytes   = 320     // a page and its result
	lookUpBytes = 48      // the result of a look-up
	edgeBytes   = 64      // a row's place in its page and in its level
)

// NewRequest starts a request, which draws on the account in ctx. If there is none, it gets one of its own
// from the service's pool. The caller must close it.
func (s *Service) NewRequest(ctx context.Context, op *graphql.OperationContext, plans plan.Operation) *Request {
	r := &Request{Service: s, Operation: op, Plans: plans, ctx: ctx, account: budget.From(ctx), loads: semaphore.NewWeighted(maxLoads)}
	if r.account == nil {
		_, r.account = s.memory.Open(ctx)
		r.ownsAccount = true
	}
	return r
}

// Memory returns the pool that requests draw on if they bring no account.
func (s *Service) Memory() *budget.Pool { return s.memory }

// Close stops what the request still loads, and gives its memory back, unless the account is the caller's.
func (r *Request) Close() {
	if r.ownsAccount {
		r.account.Close()
	}
}

// stopped returns why the request should do no more work, or nil.
func (r *Request) stopped() error {
	if err := r.account.Err(); err != nil {
		return err
	}
	if err := r.ctx.Err(); err != nil {
		return r.ended(err)
	}
	return nil
}

// charge counts bytes that the request is about to hold.
func (r *Request) charge(bytes int) error {
	if err := r.account.Charge(bytes); err != nil {
		return r.ended(err)
	}
	return nil
}

// ended returns the error of a field that the request's end kept from being read.
func (r *Request) ended(cause error) error {
	return cmp.Or[error](r.account.Err(), &connection.Error{Code: connection.QueryTooCostly, Message: endedEarly, Cause: cause})
}

// beginLoad waits until an invocation may load for some parents, and charges for what loading takes.
// Call endLoad with what it returns, unless it fails.
func (r *Request) beginLoad(ctx context.Context, in *Invocation, parents int) (loading, error) {
	held := loading{places: int64(min(1+in.inputBytes/inputsPerPlace, maxLoads)), bytes: 2 * in.inputBytes}
	if in.layout != nil {
		held.bytes += parents * len(in.layout.Parts) * readBytes
	}
	if err := r.loads.Acquire(ctx, held.places); err != nil {
		return held, r.ended(err)
	}
	if err := r.charge(held.bytes); err != nil {
		r.endLoad(held)
		return held, err
	}
	return held, nil
}

// loading is what one load holds until it is done.
type loading struct {
	places int64
	bytes  int
}

func (r *Request) endLoad(held loading) {
	r.account.Release(held.bytes)
	r.loads.Release(held.places)
}

// size estimates what a level with some results holds, besides the values of its rows.
func (l *Level) size(results int) int {
	each := lookUpBytes
	if l.Invocation.Step.Connection != nil {
		each = pageBytes
	}
	return results*each + len(l.Rows)*edgeBytes
}
