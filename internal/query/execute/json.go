package execute

import (
	"context"
	"errors"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// maxErrors bounds the work of a reply in which every row fails.
const maxErrors = 1000

// writer writes the JSON of a reply.
//
// Each method that returns a bool reports whether it wrote a value. If it did not, it has recorded an error.
// The nearest caller whose type is nullable then takes back what was written, and puts null there. The
// paths of errors are built on the way out, so a reply with no errors pays nothing for them.
type writer struct {
	request *Request
	ctx     context.Context
	out     []byte
	limit   int
	errors  gqlerror.List

	// checked is the length up to which out needs no further check, and charged what the request has paid for it.
	checked, charged int
	// stop is why the whole reply is given up.
	stop error
}

func (r *Request) newWriter(ctx context.Context, out []byte) *writer {
	return &writer{request: r, ctx: ctx, out: out, limit: r.Service.Config.MaxReply}
}

// fail records the error of a field, and returns false.
func (w *writer) fail(f *plan.Field, err error) bool {
	if len(w.errors) < maxErrors {
		e := w.request.Service.Present(w.ctx, err)
		e.Locations = []gqlerror.Location{{Line: f.Syntax.Position.Line, Column: f.Syntax.Position.Column}}
		w.errors = append(w.errors, e)
	}
	return false
}

// full reports whether the reply has passed its limit, or the request's memory, or has nobody to go to.
// Writing then winds down, and all of it is dropped.
func (w *writer) full() bool { return len(w.out) > w.checked && w.check() }

// checkEvery is how many bytes are written between two checks.
const checkEvery = 64 << 10

// check is the slow part of full. It charges for the buffer, and doubles a large one before append would: that
// grows it by a quarter at a time, and leaves four times its size as garbage.
func (w *writer) check() bool {
	length, size := len(w.out), cap(w.out)
	if length > checkEvery && size-length < max(checkEvery, length/8) {
		size = max(size, min(2*length, w.limit+checkEvery))
	}
	switch {
	case w.stop != nil:
	case length > w.limit:
		w.stop = w.tooLarge()
	case errors.Is(w.request.ctx.Err(), context.Canceled): // after a timeout, what has been read is still served
		w.stop = w.request.stopped()
	default:
		_ = w.request.account.Charge(size - w.charged) // Err has any failure but a timeout
		w.charged = size
		w.stop = w.request.account.Err()
	}
	if w.stop != nil {
		w.checked = -1
		return true
	}
	if size > cap(w.out) {
		w.out = append(make([]byte, 0, size), w.out...)
	}
	w.checked = min(length+checkEvery, w.limit)
	return false
}

// finish returns why the reply must be dropped, or nil.
func (w *writer) finish() error {
	if w.full() {
		return w.stop
	}
	return w.request.account.Err()
}

func (w *writer) tooLarge() error {
	return connection.Errorf(connection.QueryTooCostly, "the reply is over %d bytes (max-reply); ask for fewer rows or fields", w.limit)
}

// savepoint is the state of a writer before a value.
type savepoint struct{ bytes, errors int }

func (w *writer) savepoint() savepoint { return savepoint{len(w.out), len(w.errors)} }

// replaceWithNull takes back a value that failed. It reports false if the type allows no null, so that the
// failure spreads to the object or list around it.
func (w *writer) replaceWithNull(before savepoint, t *ast.Type) bool {
	if w.full() {
		return true
	}
	if t.NonNull {
		return false
	}
	w.out = append(w.out[:before.bytes], "null"...)
	return true
}

// extendPaths puts an element in front of the paths of the errors since a savepoint.
func (w *writer) extendPaths(since savepoint, element ast.PathElement) {
	for _, e := range w.errors[since.errors:] {
		e.Path = append(ast.Path{element}, e.Path...)
	}
}

// object writes an object, and calls value for each of its fields but __typename.
func (w *writer) object(object *plan.Object, value func(i int, f *plan.Field) bool) bool {
	ok := true
	w.out = append(w.out, '{')
	for i := range object.Fields {
		if w.full() {
			return true
		}
		if i > 0 {
			w.out = append(w.out, ',')
		}
		f := &object.Fields[i]
		w.out = append(w.out, f.Key...)
		if f.Kind == plan.TypeName {
			w.out = append(w.out, f.TypeName...)
			continue
		}
		before := w.savepoint()
		written := value(i, f)
		if !written {
			written = w.replaceWithNull(before, f.Type)
		}
		ok = ok && written
		if len(w.errors) > before.errors {
			w.extendPaths(before, ast.PathName(f.Syntax.Alias))
		}
	}
	w.out = append(w.out, '}')
	return ok || w.full()
}

// list writes a list of n items of a type, and calls value for each.
func (w *writer) list(n int, item *ast.Type, value func(i int) bool) bool {
	ok := true
	w.out = append(w.out, '[')
	for i := 0; i < n && !w.full(); i++ {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		before := w.savepoint()
		written := value(i)
		if !written {
			written = w.replaceWithNull(before, item)
		}
		ok = ok && written
		if len(w.errors) > before.errors {
			w.extendPaths(before, ast.PathIndex(i))
		}
	}
	w.out = append(w.out, ']')
	return ok || w.full()
}

func (w *writer) null(f *plan.Field, t *ast.Type) bool {
	if t.NonNull {
		return w.fail(f, connection.Errorf(connection.Internal, "%v", scalar.ErrNull))
	}
	w.out = append(w.out, "null"...)
	return true
}
