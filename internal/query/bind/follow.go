package bind

import (
	"context"
	"reflect"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// maxViaKeys is the most keys that one step of a path may give one parent, such as the accounts that it follows.
const maxViaKeys = 10_000

// Follow returns the parents, each with the narrowing that picks its rows. It reads each table on the paths
// once, for all of the parents. Any cursor keys will do for signer: the reads make no cursors.
//
// errs has an entry for each parent, which is set if that parent's paths could not be followed.
func (v *Via) Follow(ctx context.Context, parents []connection.Parent, signer *connection.Keys) (followed []connection.Parent, errs []error) {
	f := &follower{keyReader: keyReader{ctx: ctx, sources: v.sources}, signer: signer, errs: make([]error, len(parents))}
	branches := make([][]branch, len(parents))
	for _, path := range v.paths {
		keys := path.startKeys(parents)
		for _, h := range path.hops {
			keys = f.take(h, keys)
		}
		for _, end := range path.ends {
			end, err := f.resolveEnd(end)
			for i := range parents {
				f.fail(i, err)
				branches[i] = addBranch(branches[i], end, keys[i])
			}
		}
	}
	followed = slices.Clone(parents)
	for i := range followed {
		var err error
		followed[i].Narrow, err = narrowTo(branches[i], v.parts)
		f.fail(i, err)
	}
	return followed, f.errs
}

// startKeys returns, for each parent, the one key that the path starts from.
func (p viaPath) startKeys(parents []connection.Parent) [][]connection.Parent {
	keys := make([][]connection.Parent, len(parents))
	for i, parent := range parents {
		key := connection.Parent{Shard: parent.Shard}
		for _, at := range p.start {
			key.Equal = append(key.Equal, parent.Equal[at])
		}
		keys[i] = []connection.Parent{key}
	}
	return keys
}

// follower follows the paths of one level.
type follower struct {
	keyReader
	signer *connection.Keys
	errs   []error
}

func (f *follower) fail(parent int, err error) {
	if f.errs[parent] == nil {
		f.errs[parent] = err
	}
}

// keyID is a key in a form that == compares.
type keyID struct {
	shard  string
	values connection.Value
}

func idOf(key connection.Parent) keyID { return keyID{key.Shard, connection.ListValue(key.Equal...)} }

// take makes a hop: it turns each parent's keys into the next ones. A key that many parents have is read once.
func (f *follower) take(h hop, keys [][]connection.Parent) [][]connection.Parent {
	var distinct []connection.Parent
	places := map[keyID]int{}
	for _, key := range slices.Concat(keys...) {
		if _, known := places[idOf(key)]; !known {
			places[idOf(key)] = len(distinct)
			distinct = append(distinct, key)
		}
	}
	next := make([][]connection.Parent, len(keys))
	if len(distinct) == 0 {
		return next
	}
	pages := make([][]connection.Page, len(h.tables))
	for i, table := range h.tables {
		pages[i] = f.readHop(h.typ, table, distinct)
	}
	for parent, own := range keys {
		seen := map[keyID]bool{}
		for _, key := range own {
			for i, table := range h.tables {
				page := &pages[i][places[idOf(key)]]
				f.fail(parent, page.Err)
				for _, edge := range page.Edges {
					found := connection.Parent{Equal: edge.Row[len(table.query.Order):], Shard: table.shard}
					if id := idOf(found); !seen[id] {
						seen[id] = true
						next[parent] = append(next[parent], found)
					}
				}
				if page.HasNext || len(next[parent]) > maxViaKeys {
					f.fail(parent, connection.Errorf(connection.QueryTooCostly,
						"the list goes by way of more than %d rows of %s, and that is the most that it can follow", maxViaKeys, h.typ.Name))
				}
			}
			if f.errs[parent] != nil {
				next[parent] = nil
				break
			}
		}
	}
	return next
}

// readHop returns a page of one table's rows for each key.
func (f *follower) readHop(t *model.Type, from hopTable, keys []connection.Parent) []connection.Page {
	list, narrow, err := f.listOf(t, from)
	if err != nil {
		return slices.Repeat([]connection.Page{{Err: err}}, len(keys))
	}
	return list.Pages(f.ctx, &connection.Request{
		Limits:  connection.Limits{DefaultSize: maxViaKeys, MaxSize: maxViaKeys},
		Want:    connection.Want{Rows: true, HasNext: true},
		Keys:    f.signer,
		Parents: keys,
		Narrow:  narrow,
	})
}

func (f *follower) listOf(t *model.Type, from hopTable) (*connection.Listing, []connection.Narrowing, error) {
	resolved, err := f.resolveInside(connection.Exists{From: from.query.Match, To: from.query.Columns, Where: from.rules})
	if err != nil {
		return nil, nil, err
	}
	query := *from.query
	query.Match, query.Columns = resolved.From, resolved.To
	narrow := make([]connection.Narrowing, 1)
	predicate.Narrow(&narrow[0], resolved.Where)
	part := connection.Part{Type: t.Name, Shard: from.shard, SourceName: from.table.Source, Source: f.sources[from.table.Source], Query: &query}
	list, err := connection.NewListing(t.Name, nil, []connection.Part{part})
	return list, narrow, err
}

func (f *follower) resolveEnd(end pathEnd) (pathEnd, error) {
	resolved, err := f.resolveInside(connection.Exists{From: end.columns})
	end.columns = resolved.From
	return end, err
}

// branch is the rows of one table that have one of some keys. Paths that end alike share a branch, so that
// "following.posts" and "posts" make one IN.
type branch struct {
	end  pathEnd
	keys [][]connection.Value
}

func addBranch(branches []branch, end pathEnd, keys []connection.Parent) []branch {
	i := slices.IndexFunc(branches, func(b branch) bool { return b.end.part == end.part && reflect.DeepEqual(b.end, end) })
	if i < 0 {
		i = len(branches)
		branches = append(branches, branch{end: end})
	}
	for _, key := range keys {
		if end.table.Reaches(model.Table{Shard: key.Shard}) && !slices.ContainsFunc(key.Equal, connection.Value.IsNull) {
			branches[i].keys = append(branches[i].keys, key.Equal)
		}
	}
	return branches
}

// narrowTo returns, for each part, the test that a row is in one of the branches.
func narrowTo(branches []branch, parts int) ([]connection.Narrowing, error) {
	tests := make([][]connection.Predicate, parts)
	narrow := make([]connection.Narrowing, parts)
	for _, b := range branches {
		hasKey, err := hasOneOf(b.end.columns, b.keys, false)
		if err != nil {
			return narrow, err
		}
		tests[b.end.part] = append(tests[b.end.part], predicate.All(hasKey, b.end.rules))
	}
	for i := range narrow {
		predicate.Narrow(&narrow[i], predicate.Any(tests[i]...))
	}
	return narrow, nil
}
