package relay_test

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The oracle's values are nil, bool, float64, string, numberText and lists of those. Times are text in UTC
// and in whole seconds, so they compare as text.
type (
	// numberText is a BigInt or a Decimal, which a reply gives as a string.
	numberText float64
	// cursorOfRow stands for the cursor of the row with this global ID.
	cursorOfRow string
)

// compareNaively orders two values of one type that are not NULL.
func compareNaively(a, b any) int {
	switch a := a.(type) {
	case float64:
		return cmp.Compare(a, b.(float64))
	case numberText:
		other, _ := strconv.ParseFloat(b.(string), 64) // an argument; no list is sorted by such a field
		return cmp.Compare(float64(a), other)
	case bool:
		return cmp.Compare(strconv.FormatBool(a), strconv.FormatBool(b.(bool)))
	}
	return cmp.Compare(a.(string), b.(string))
}

// naiveFilter is an argument's @filter.
type naiveFilter struct{ field, op string }

func (f naiveFilter) keeps(row record, given any) bool {
	value := row[f.field]
	switch {
	case given == nil:
		return true
	case f.op == "IS_NULL":
		return (value == nil) == given
	case f.op == "CONTAINS" && len(given.([]any)) == 0:
		return true
	case value == nil:
		return false
	case f.op == "IN":
		return slices.Contains(given.([]any), value)
	case f.op == "PREFIX":
		return strings.HasPrefix(value.(string), given.(string))
	case f.op == "CONTAINS":
		return !slices.ContainsFunc(given.([]any), func(item any) bool { return !slices.Contains(value.([]any), item) })
	}
	order := compareNaively(value, given)
	return map[string]bool{"EQ": order == 0, "NE": order != 0, "GT": order > 0, "GTE": order >= 0, "LT": order < 0, "LTE": order <= 0}[f.op]
}

// naiveKey is one key of a @sort.
type naiveKey struct {
	field                  string
	descending, nullsFirst bool
}

func (k naiveKey) compare(a, b any) int {
	nullAgainstValue := 1
	if k.nullsFirst {
		nullAgainstValue = -1
	}
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return nullAgainstValue
	case b == nil:
		return -nullAgainstValue
	case k.descending:
		return compareNaively(b, a)
	}
	return compareNaively(a, b)
}

// naiveList is a field's @paginate.
type naiveList struct {
	node                  string
	filters               map[string]naiveFilter // by the argument's path, such as filter.status
	sorts                 map[any][]naiveKey     // by the enum's value, or nil for the default
	descending            bool
	defaultSize, countCap int
}

// of returns the resolver of the connection over some rows.
func (l naiveList) of(rows func() []record) resolverFunc {
	return func(args record) any {
		kept := l.filtered(rows(), args)
		sought := l.sort(kept, args)
		return l.connection(kept, sought, args)
	}
}

func (l naiveList) filtered(rows []record, args record) []record {
	rows = slices.Clone(rows)
	for path, filter := range l.filters {
		given := argumentAt(args, path)
		rows = slices.DeleteFunc(rows, func(row record) bool { return !filter.keeps(row, given) })
	}
	return rows
}

func argumentAt(value any, path string) any {
	for name := range strings.SplitSeq(path, ".") {
		fields, _ := value.(record)
		value = fields[name]
	}
	return value
}

// sort puts the rows in order, and returns how many of them come before the argument seek.
func (l naiveList) sort(rows []record, args record) (sought int) {
	keys := slices.Clone(l.sorts[argumentAt(args, "orderBy.field")])
	tiesDescend := len(keys) > 0 && keys[len(keys)-1].descending
	for _, field := range []string{"__typename", "shard", "batch", "key"} {
		keys = append(keys, naiveKey{field: field, descending: tiesDescend})
	}
	sign := 1
	if direction := argumentAt(args, "orderBy.direction"); direction == "DESC" || direction == nil && l.descending {
		sign = -1
	}
	slices.SortFunc(rows, func(a, b record) int {
		for _, k := range keys {
			if order := k.compare(a[k.field], b[k.field]); order != 0 {
				return sign * order
			}
		}
		return 0
	})
	for _, row := range rows {
		if args["seek"] != nil && sign*keys[0].compare(row[keys[0].field], args["seek"]) < 0 {
			sought++
		}
	}
	return sought
}

// naivePage is the rows from start up to end, of a whole list.
type naivePage struct {
	start, end, size     int
	hasPrevious, hasNext bool
}

func (l naiveList) page(rows []record, sought int, args record) naivePage {
	place := func(cursor any) int {
		return slices.IndexFunc(rows, func(row record) bool { return cursorOfRow(row["id"].(string)) == cursor })
	}
	number := func(name string) (int, bool) {
		n, given := args[name].(float64)
		return int(n), given
	}
	low, high := 0, len(rows)
	if args["after"] == nil && args["before"] == nil {
		low = sought
	}
	if args["after"] != nil {
		low = place(args["after"]) + 1
	}
	if args["before"] != nil {
		high = place(args["before"])
	}
	first, forward := number("first")
	last, backward := number("last")
	if !forward && !backward {
		first, last = l.defaultSize, l.defaultSize
		backward = args["before"] != nil && args["after"] == nil
		forward = !backward
	}
	skip, _ := number("skip")
	between := max(high-low, 0)
	switch {
	case forward && backward:
		end := low + min(first, between)
		return naivePage{start: max(end-last, low), end: end, size: min(first, last), hasPrevious: between > last, hasNext: between > first}
	case forward:
		start := low + min(skip, between)
		end := low + min(skip+first, between)
		return naivePage{start: start, end: end, size: first, hasPrevious: start > 0, hasNext: between > skip+first}
	}
	end := high - min(skip, between)
	start := high - min(skip+last, between)
	return naivePage{start: start, end: end, size: last, hasPrevious: between > skip+last, hasNext: end < len(rows)}
}

func (l naiveList) connection(rows []record, sought int, args record) record {
	page := l.page(rows, sought, args)
	info := record{"__typename": "PageInfo", "hasPreviousPage": page.hasPrevious, "hasNextPage": page.hasNext, "startCursor": nil, "endCursor": nil}
	edges, nodes := []any{}, []any{}
	for i, row := range rows[page.start:page.end] {
		cursor := cursorOfRow(row["id"].(string))
		if i == 0 {
			info["startCursor"] = cursor
		}
		info["endCursor"] = cursor
		nodes = append(nodes, row)
		edges = append(edges, record{"__typename": l.node + "Edge", "cursor": cursor, "node": row})
	}
	countCap := cmp.Or(l.countCap, 1000)
	return record{
		"__typename": l.node + "Connection", "edges": edges, "nodes": nodes, "pageInfo": info, "pageSize": float64(page.size),
		"totalCount": float64(min(len(rows), countCap)), "totalCountCapped": len(rows) > countCap, "missingSources": []any{},
	}
}

// extended returns a row with more fields.
func extended(row, more record) record {
	row = maps.Clone(row)
	maps.Copy(row, more)
	return row
}
