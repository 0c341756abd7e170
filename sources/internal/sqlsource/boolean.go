package sqlsource

import "github.com/riffle-graphql/riffle/connection"

// readBooleans reads a column of integers as Booleans.
func (c *Column) readBooleans() {
	stored := c.Fit
	c.Expected = "0 or 1"
	c.Fit = func(v connection.Value) Fitted { return stored(connection.IntValue(v.Int())) }
	c.Lift = liftBool
}

func liftBool(v connection.Value, key bool) (connection.Value, bool) {
	if key {
		return connection.BoolValue(v.Int() == 1), v == connection.IntValue(0) || v == connection.IntValue(1)
	}
	if v.Kind() == connection.Int {
		return connection.BoolValue(v.Int() != 0), true
	}
	if b, ok := v.Convert(connection.Bool); ok {
		return b, true
	}
	return v, true // which fails its field, and not the page
}
