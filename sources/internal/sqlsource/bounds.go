package sqlsource

import "github.com/riffle-graphql/riffle/connection"

// checkBounds refuses a cursor that has lost its place in the order, as when its enum label was renamed,
// or its column of words became one of numbers. Reading on would end the walk early, or start it again.
func (g *group) checkBounds() error {
	for _, bound := range []connection.Bound{g.read.After, g.read.Before} {
		for i, v := range bound.Values[:min(len(bound.Values), len(g.q.keys))] {
			c := g.q.keys[i].column
			// The last key identifies the row, and shards may hold that in different types.
			last := i == len(g.q.keys)-1
			if v.IsNull() || c.hasPlaceFor(v) || last && c.Info.Enum == nil {
				continue
			}
			err := connection.Errorf(connection.CursorMismatch,
				"a sort column of %q has changed its type or labels since the cursor was issued; start again from the first page", g.q.table.Info.Name)
			err.Changed = []string{"order"}
			return err
		}
	}
	return nil
}

func (c *Column) hasPlaceFor(v connection.Value) bool {
	// A conversion must not depend on a spelling: the database may have made '3' or '3.00' of a number,
	// and took bytes as they were, where Convert would go through base64.
	switch from, to := v.Kind(), c.Info.Kind; {
	case to == connection.Text && from != connection.Text && from != connection.Int && from != connection.UUID:
		return false
	case to == connection.Bytes && from == connection.Text:
		return false
	}
	return c.fit(v).Place != Nowhere
}
