package bind

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// The most that one field's filters may read from other sources.
const (
	maxFarKeys = 10_000
	// maxFarRows is higher, since many rows may have one key, as the labels of a ticket do.
	maxFarRows = 100_000
	// maxKeyPrefixes bounds the branches that keys of several columns make: one for each value of all but the last.
	maxKeyPrefixes = 200
)

// keysFirst is an Exists that a row's own source cannot test. The keys of the far rows that pass are read first,
// and the test becomes "the row has one of these keys".
type keysFirst struct {
	connection.Exists
	far scope
	// exact has text keys compared as claims are. Or else MySQL would give the rows of "ACME" to the key "acme",
	// which in the far source may be another row's.
	exact bool
}

// Narrowed is what one request adds to the query of each table.
type Narrowed struct {
	parts     []connection.Narrowing
	sources   map[string]connection.Source
	needsKeys bool
}

// NeedsKeys reports whether [Narrowed.Resolve] has to read.
func (n Narrowed) NeedsKeys() bool { return n.needsKeys }

// Resolve returns the narrowings, in the order of [model.Target.Parts]. It first reads the keys that filters
// need from other sources. If one of those fails so does the page, even a partial one: with no keys, a NOT
// would pass every row.
func (n Narrowed) Resolve(ctx context.Context) ([]connection.Narrowing, error) {
	if !n.needsKeys {
		return n.parts, nil
	}
	return n.resolveWith(&keyReader{ctx: ctx, sources: n.sources})
}

func (n Narrowed) resolveWith(r *keyReader) ([]connection.Narrowing, error) {
	parts := slices.Clone(n.parts)
	for i := range parts {
		part := &parts[i]
		if part.Exclude {
			continue
		}
		filter, err := r.resolve(part.Filter)
		if err != nil {
			return nil, err
		}
		linkFilter, err := r.resolve(part.LinkFilter)
		if err != nil {
			return nil, err
		}
		part.Filter, part.LinkFilter = nil, nil
		predicate.Narrow(part, filter)
		predicate.NarrowLink(part, linkFilter)
		part.Substitute = maps.Clone(part.Substitute)
		for placeholder, column := range part.Substitute {
			part.Substitute[placeholder], err = r.resolveColumn(column)
			if err != nil {
				return nil, err
			}
		}
	}
	return parts, nil
}

// keyReader reads the far keys of one field.
type keyReader struct {
	ctx     context.Context
	sources map[string]connection.Source
	// done holds the reads so far, since each shard of a list asks for the same keys.
	done       []keyRead
	keys, rows int
	// trial, if set, is given each query in place of its source.
	trial *Reads
}

type keyRead struct {
	test keysFirst
	keys [][]connection.Value
}

// resolve replaces each keysFirst in a predicate by a test of the row's own columns.
func (r *keyReader) resolve(p connection.Predicate) (connection.Predicate, error) {
	return predicate.Rewrite(p, func(leaf connection.Predicate) (connection.Predicate, error) {
		var err error
		switch leaf := leaf.(type) {
		case connection.Condition:
			leaf.Column, err = r.resolveColumn(leaf.Column)
			return leaf, err
		case connection.Exists:
			return r.resolveInside(leaf)
		case keysFirst:
			return r.replace(leaf)
		}
		return leaf, nil
	})
}

func (r *keyReader) resolveInside(e connection.Exists) (_ connection.Exists, err error) {
	e.Where, err = r.resolve(e.Where)
	e.From, e.To = slices.Clone(e.From), slices.Clone(e.To)
	for _, columns := range [][]connection.Column{e.From, e.To} {
		for i := 0; i < len(columns) && err == nil; i++ {
			columns[i], err = r.resolveColumn(columns[i])
		}
	}
	return e, err
}

// resolveColumn is resolve for the rules inside a derived column.
func (r *keyReader) resolveColumn(c connection.Column) (connection.Column, error) {
	switch derived := c.Derived.(type) {
	case *connection.Guarded:
		when, err := r.resolve(derived.When)
		if err != nil {
			return c, err
		}
		column, err := r.resolveColumn(derived.Column)
		c.Derived = &connection.Guarded{When: when, Column: column}
		return c, err
	case *connection.Linked:
		column, err := r.resolveColumn(derived.Column)
		c.Derived = &connection.Linked{Column: column}
		return c, err
	case *connection.Related:
		row, err := r.resolveInside(derived.Row)
		if err != nil {
			return c, err
		}
		column, err := r.resolveColumn(derived.Column)
		c.Derived = &connection.Related{Row: row, Key: derived.Key, Column: column}
		return c, err
	}
	return c, nil
}

func (r *keyReader) replace(test keysFirst) (connection.Predicate, error) {
	var err error
	test.Exists, err = r.resolveInside(test.Exists)
	if err != nil {
		return nil, err
	}
	keys, err := r.keysOf(test)
	if err != nil {
		return nil, err
	}
	// Keys are read once, but each test of them has a copy, and its source makes more.
	if r.trial == nil {
		if err := budget.From(r.ctx).Charge(3 * itemSize * len(keys) * len(test.From)); err != nil {
			return nil, err
		}
	}
	return hasOneOf(test.From, keys, test.exact)
}

func (r *keyReader) keysOf(test keysFirst) ([][]connection.Value, error) {
	test.From = nil // the keys do not depend on who asks
	for _, read := range r.done {
		if read.test.far == test.far && reflect.DeepEqual(read.test.Exists, test.Exists) {
			return read.keys, nil
		}
	}
	keys, err := r.read(test.far, test.To, test.Where)
	r.done = append(r.done, keyRead{test, keys})
	return keys, err
}

// read returns the distinct values, none of them NULL, that the rows which pass a test have in some columns.
func (r *keyReader) read(far scope, columns []connection.Column, where connection.Predicate) ([][]connection.Value, error) {
	query := &connection.Query{Table: far.table.Name, Columns: columns}
	for _, c := range far.typ.ColumnsAt(far.typ.Key) {
		query.Order = append(query.Order, connection.Key{Column: c})
	}
	if r.trial != nil {
		return r.trial.noteKeys(far, query, where), nil
	}
	source := far.table.Source
	list, err := connection.NewListing(far.typ.Name, nil, []connection.Part{{Type: far.typ.Name, SourceName: source, Source: r.sources[source], Query: query}})
	if err != nil {
		return nil, err
	}
	narrow := make([]connection.Narrowing, 1)
	predicate.Narrow(&narrow[0], where)

	var keys [][]connection.Value
	seen := map[connection.Value]bool{}
	for edge, err := range list.Scan(r.ctx, connection.Span{Narrow: narrow}) {
		if err != nil {
			return nil, farFailure(source, err)
		}
		r.rows++
		key := edge.Row[len(query.Order):]
		if packed := connection.ListValue(key...); !seen[packed] && !slices.ContainsFunc(key, connection.Value.IsNull) {
			seen[packed] = true
			keys = append(keys, slices.Clone(key))
			r.keys++
		}
		if r.keys > maxFarKeys || r.rows > maxFarRows {
			return nil, connection.Errorf(connection.QueryTooCostly,
				"the filter on %s matches too much in the source %q, whose keys must be read first (at most %d keys, in %d rows); narrow it",
				far.typ.Name, source, maxFarKeys, maxFarRows)
		}
	}
	return keys, nil
}

// farFailure tells the client which source failed, and why if that is meant for clients.
func farFailure(source string, cause error) error {
	reason := "is unavailable; try again later"
	if public, ok := errors.AsType[*connection.Error](cause); ok {
		if public.Code != connection.SourceUnavailable {
			return public
		}
		reason = "failed: " + public.Message
	}
	message := fmt.Sprintf("source %q, which the filter needs, %s", source, reason)
	return &connection.Error{Code: connection.SourceUnavailable, Message: message, Sources: []string{source}, Cause: cause}
}

// hasOneOf returns the test that a row has one of some keys in its columns. For the keys (1, a), (1, b) and
// (2, a) in x and y, that is: x = 1 AND y IN (a, b) OR x = 2 AND y IN (a).
func hasOneOf(columns []connection.Column, keys [][]connection.Value, exact bool) (connection.Predicate, error) {
	last := len(columns) - 1
	var prefixes []connection.Value
	lastValues := map[connection.Value][]connection.Value{}
	for _, key := range keys {
		prefix := connection.ListValue(key[:last]...)
		if lastValues[prefix] == nil {
			prefixes = append(prefixes, prefix)
		}
		lastValues[prefix] = append(lastValues[prefix], key[last])
	}
	if len(prefixes) > maxKeyPrefixes {
		return nil, connection.Errorf(connection.QueryTooCostly,
			"the filter matches keys in another source with more than %d values of %v; narrow it", maxKeyPrefixes, columns[:last])
	}
	test := func(column connection.Column, op connection.Op, values ...connection.Value) connection.Condition {
		return connection.Condition{Column: column, Op: op, Values: values, Claim: exact && values[0].Kind() == connection.Text}
	}
	var branches []connection.Predicate
	for _, prefix := range prefixes {
		var tests []connection.Predicate
		for i, v := range prefix.Items() {
			tests = append(tests, test(columns[i], connection.Eq, v))
		}
		tests = append(tests, test(columns[last], connection.In, lastValues[prefix]...))
		branches = append(branches, predicate.All(tests...))
	}
	return predicate.Any(branches...), nil
}
