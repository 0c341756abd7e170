package execute

import (
	"context"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
	"github.com/riffle-graphql/riffle/internal/query/explain"
	"github.com/riffle-graphql/riffle/internal/query/guard"
)

const (
	// maxLevelsAhead is how many steps one call reads below its own. They share a connection, where they would
	// otherwise load in parallel.
	maxLevelsAhead = 16
	// maxTablesAhead keeps out the wide merges, whose reads depend on the number of parents.
	maxTablesAhead = 4
	// maxInputAhead bounds the bytes of a step's arguments, which each statement below it repeats.
	maxInputAhead = 4 << 10
)

// planAhead returns the steps that an invocation's source may read along with it, or nil if there are none.
// An explanation measures each step's own statements, so none are read ahead for one.
func (r *Request) planAhead(ctx context.Context, in *Invocation, parents []connection.Parent) *ahead.Level {
	if len(in.Children) == 0 {
		return nil
	}
	source := in.onlySource()
	if _, explained := explain.Path(ctx); explained || !r.Service.Sources.ReadsAhead(ctx, source) {
		return nil
	}
	top := &ahead.Level{Source: source}
	room := maxLevelsAhead
	in.planBelow(top, parents, &room)
	if room == maxLevelsAhead || r.charge((maxLevelsAhead-room)*stepBytes) != nil {
		return nil
	}
	return top
}

// onlySource returns the source of all the invocation's rows, if it gets them in one call that depends on
// nothing but its parents' values. Otherwise it returns nothing.
func (in *Invocation) onlySource() string {
	if in.err != nil || in.layout == nil || in.via != nil || in.narrowed.NeedsKeys() || in.inputBytes > maxInputAhead {
		return ""
	}
	if in.request.Pinned || in.request.Around != nil || in.Step.Target.TypeFrom != nil {
		return ""
	}
	if f := in.Step.Connection; f != nil && f.Connection.ReadModel != nil {
		return ""
	}
	tables := in.layout.Tables()
	isApart := func(t connection.Part) bool { return t.SourceName != tables[0].SourceName || t.Shard != "" }
	if len(tables) > maxTablesAhead || slices.ContainsFunc(tables, isApart) {
		return ""
	}
	return tables[0].SourceName
}

// planBelow adds the invocation's children to its level, while there is room. Its parents are nil unless known.
func (in *Invocation) planBelow(level *ahead.Level, parents []connection.Parent, room *int) {
	level.Limit, level.Shown = 1, 1
	if in.Step.Connection != nil {
		shown, passed, _ := in.request.Limits.Size(in.request.Paging) // binding has checked the sizes
		if shown == 0 || shown != passed {
			return
		}
		level.Limit, level.Shown, level.SortKeys = shown+1, shown, in.layout.SortKeys()
	}
	level.Below = make([]*ahead.Level, len(in.Children))
	for i, child := range in.Children {
		if *room == 0 || child.onlySource() != level.Source {
			continue
		}
		from, parent := in.leadsTo(i, parents)
		reads := child.rehearse(parent)
		if len(reads) == 0 {
			continue
		}
		*room--
		level.Below[i] = &ahead.Level{Source: level.Source, Reads: reads, From: from}
		child.planBelow(level.Below[i], nil, room)
	}
}

// leadsTo says where the invocation's rows hold the parents of a child, and returns a stand-in for one of those.
func (in *Invocation) leadsTo(child int, parents []connection.Parent) (from []ahead.From, standIn connection.Parent) {
	for i, part := range in.layout.Parts {
		for _, relation := range in.Step.Members[part.Member].Relations {
			if relation.Child != child {
				continue
			}
			slots := relation.Field.Slots
			cells := make([]int, len(slots))
			for j, slot := range slots {
				cells[j] = part.Cells[slot]
			}
			from = append(from, ahead.From{Table: in.layout.Tables()[i].Query.Table, Cells: cells})
			standIn.Equal = slices.Repeat([]connection.Value{connection.IntValue(0)}, len(slots))
			// A cursor opens only for its own parent. In node(id) { orders(after) }, that one is known.
			if len(parents) == 1 && slices.Equal(slots, in.Step.Target.Members[part.Member].Match) {
				standIn.Equal = parents[0].Equal
			}
		}
	}
	return from, standIn
}

// rehearse returns the reads that the invocation makes for a parent. It runs the engine itself, on no source.
func (in *Invocation) rehearse(parent connection.Parent) []ahead.Read {
	var noted rehearsal
	ctx := guard.WithInterceptor(context.Background(), &noted)
	narrow, err := in.narrowings(ctx)
	if err != nil {
		return nil
	}
	parents := []connection.Parent{parent}
	if in.Step.Connection == nil {
		in.layout.Find(ctx, parents, narrow)
		return noted
	}
	request := in.request
	request.Parents = parents
	request.Narrow = narrow
	in.layout.Pages(ctx, &request)
	return noted
}

// rehearsal notes reads, and gives them no rows.
type rehearsal []ahead.Read

// Fetch implements [guard.Interceptor].
func (r *rehearsal) Fetch(_ context.Context, _ string, reads []connection.Read, _ guard.FetchFunc) ([]connection.Rows, error) {
	for _, read := range reads {
		*r = append(*r, ahead.Read{Read: read})
	}
	return make([]connection.Rows, len(reads)), nil
}
