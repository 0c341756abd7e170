package adapter

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/graph-gophers/dataloader/v7"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// findWait is how long a key waits for others. gqlgen starts the resolvers of a list's items together, so
// their keys arrive well within it.
const findWait = 500 * time.Microsecond

// Find puts the row with a key into a pointer to a struct, which stays nil if there is no such row.
// Its errors are fit for clients.
func Find(ctx context.Context, key []connection.Value, into reflect.Value) error {
	return find(ctx, into, func(_ *execute.Binder, t *model.Type) (connection.Parent, error) {
		if len(key) != len(t.Key) || t.Labelled() {
			return connection.Parent{}, fmt.Errorf("%d values do not name a row of %s; give its whole key, or with labelled shards use FindByID", len(key), t.Name)
		}
		return connection.Parent{Equal: key}, nil
	})
}

// FindByID is [Find] by a global ID.
func FindByID(ctx context.Context, id string, into reflect.Value) error {
	return find(ctx, into, keyInGlobalID(id))
}

func keyInGlobalID(id string) keyFunc {
	return func(binder *execute.Binder, t *model.Type) (connection.Parent, error) {
		of, key, err := binder.Caller.Row(id)
		if of != t {
			key.Equal = make([]connection.Value, len(t.Key)) // NULL, which equals no row
		}
		return key, err
	}
}

// keyFunc returns the key of the row to find among those of a type.
type keyFunc func(*execute.Binder, *model.Type) (connection.Parent, error)

func find(ctx context.Context, into reflect.Value, keyOf keyFunc) error {
	r, done, err := responseOf(ctx)
	if err != nil {
		return err
	}
	defer done()
	return r.present(ctx, r.find(ctx, into, keyOf))
}

func (r *response) find(ctx context.Context, into reflect.Value, keyOf keyFunc) error {
	typ := into.Type().Elem()
	steps := r.extension.byKey[typ]
	if len(steps) != 1 {
		return fmt.Errorf("%s is the struct of %d types with @rows, and must be that of one", typ, len(steps))
	}
	binder := r.request.NewBinder(ctx)
	key, err := keyOf(binder, steps[0].Target.Members[0].Type)
	if err != nil {
		return err
	}
	if err := binder.Spend(1); err != nil {
		return err
	}
	thunk := r.finderFor(steps[0], binder).loader.Load(r.shared(ctx), &key)

	// A thunk does not heed a context, and a resolver may have set a deadline of its own.
	found := make(chan *execute.Result, 1)
	go func() {
		result, err := thunk()
		if err != nil {
			result = &execute.Result{Err: err}
		}
		found <- result
	}()
	select {
	case result := <-found:
		return filler{r, Read}.result(result, into)
	case <-ctx.Done():
		return &connection.Error{Code: connection.SourceUnavailable, Message: "the row was not read in time; try again later", Cause: ctx.Err()}
	}
}

// finder gathers the keys that concurrent resolvers look for, and reads them together. It serves one type
// and one caller. It caches no row, so a mutation finds what it has just written.
type finder struct {
	invocation *execute.Invocation
	loader     *dataloader.Loader[*connection.Parent, *execute.Result]
}

func (r *response) finderFor(step *plan.Step, binder *execute.Binder) *finder {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range r.finders {
		if f.invocation.Step == step && reflect.DeepEqual(f.invocation.Claims, binder.Caller.Claims) {
			return f
		}
	}
	f := &finder{invocation: binder.Bind(step, execute.Overrides{})}
	f.loader = dataloader.NewBatchedLoader(
		func(ctx context.Context, keys []*connection.Parent) []*dataloader.Result[*execute.Result] {
			return f.read(ctx, r.request, keys)
		},
		dataloader.WithWait[*connection.Parent, *execute.Result](findWait),
		dataloader.WithCache(&dataloader.NoCache[*connection.Parent, *execute.Result]{}),
	)
	r.finders = append(r.finders, f)
	return f
}

func (f *finder) read(ctx context.Context, request *execute.Request, keys []*connection.Parent) []*dataloader.Result[*execute.Result] {
	parents := make([]connection.Parent, len(keys))
	for i, key := range keys {
		parents[i] = *key
	}
	results := request.Load(ctx, f.invocation, parents, execute.OnDemand)
	answers := make([]*dataloader.Result[*execute.Result], len(keys))
	for i := range answers {
		answers[i] = &dataloader.Result[*execute.Result]{Data: &results[i]}
	}
	return answers
}
