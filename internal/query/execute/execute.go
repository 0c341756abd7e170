package execute

import (
	"bytes"
	"context"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/internal/base/buffer"
	"github.com/riffle-graphql/riffle/internal/query/plan"
)

// Execute returns the data of a whole query, which it prices before it reads anything. The errors of single
// fields go to gqlgen's response. An error that it returns fails the whole query.
func (r *Request) Execute(ctx context.Context) ([]byte, error) {
	root, err := r.Plans.Root()
	if err != nil {
		return nil, err
	}
	binder := r.NewBinder(ctx)
	resolutions := make([]*Resolution, len(root.Fields))
	for i, f := range root.Fields {
		if f.Kind == plan.Root {
			resolutions[i] = binder.Root(f.Model, f.Selection, RootOptions{})
		}
	}
	batches, err := binder.Admit(resolutions...)
	if err != nil {
		return nil, err
	}
	links := r.WantLinks(batches)
	r.LoadAll(ctx, batches, Eager)

	w := r.newWriter(ctx, buffer.Borrow(ctx, r.Plans.ReplySize()))
	ok := w.object(root, func(i int, f *plan.Field) bool {
		if f.Kind == plan.Introspection {
			return w.introspect(f)
		}
		return w.resolution(f, resolutions[i])
	})
	if err := w.finish(); err != nil {
		return nil, err
	}
	for _, e := range w.errors {
		graphql.AddError(ctx, e)
	}
	if !ok {
		return nil, nil
	}
	r.Plans.RecordReplySize(len(w.out))
	links.Register(ctx)
	return w.out, nil
}

// WriteField returns the JSON of one field of an application, or nil for null. The errors of the fields
// below it go to gqlgen's response. The JSON is in the memory of room, which is empty, if it fits there.
func (r *Request) WriteField(ctx context.Context, f *plan.Field, resolved *Resolution, room *bytes.Buffer) ([]byte, error) {
	atRoot := len(f.Model.Slots) == 0
	if atRoot {
		// The guess is one field's, which says little if there are many.
		room.Grow(r.Plans.ReplySize() / len(r.Operation.Operation.SelectionSet))
	}
	w := r.newWriter(ctx, room.AvailableBuffer())
	ok := w.resolution(f, resolved)
	if r.addWritten(len(w.out)) > r.Service.Config.MaxReply {
		return nil, w.tooLarge()
	}
	if err := w.finish(); err != nil {
		return nil, err
	}
	for _, err := range w.errors {
		err.Path = append(graphql.GetPath(ctx), err.Path...)
		graphql.AddError(ctx, err)
	}
	if !ok || string(w.out) == "null" {
		return nil, nil
	}
	if atRoot {
		r.Plans.RecordReplySize(len(w.out))
	}
	return w.out, nil
}

func (r *Request) addWritten(bytes int) (total int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.written += bytes
	return r.written
}
