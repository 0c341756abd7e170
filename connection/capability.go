package connection

import (
	"reflect"
	"slices"
)

// Capability is something that a source can do beyond the basic contract of [Source].
//
// A source that ignored a part of a query would return rows that were filtered out, and maybe rows that the
// caller must not see. So the engine sends a part only to a source that has declared the capability for it.
type Capability string

// The capabilities.
const (
	// CanSQL is for a source that runs an author's SQL: a [Clause], and [Column.SQL].
	CanSQL Capability = "sql"
	// CanCount is for a source that answers [Read.CountOnly] without sending the rows.
	CanCount Capability = "count"
	// CanFilter is for a source that applies [Query.Filter] and [Link.Filter], made of [And], [Or], [Not] and
	// [Condition].
	CanFilter Capability = "filter"
	// CanExists is for a source that also takes [Exists] in a filter.
	CanExists Capability = "exists"
	// CanSubstring is for a source that knows the op [Substring].
	CanSubstring Capability = "substring"
	// CanDerive is for a source that takes [Column.Derived], wherever a query has a column.
	CanDerive Capability = "derive"
	// CanEstimate is for a source that answers [Read.Estimate].
	CanEstimate Capability = "estimate"
)

// Capable is a [Source] that declares capabilities. Package sourcetest checks those that it declares.
type Capable interface {
	// Capabilities returns the source itself, and what it can do. A wrapper that hands every query on
	// unchanged returns itself, and [CapabilitiesOf] the source inside it.
	//
	// The declaration holds only for the type of the source that it returns. So a struct that embeds a
	// source and has a Fetch of its own does not declare the inner source's capabilities by accident.
	Capabilities() (of Source, can []Capability)
}

// CapabilitiesOf returns what a source can do. One that declares nothing can run SQL and count if it is a
// [Describer], and otherwise has no capabilities.
func CapabilitiesOf(s Source) []Capability {
	if capable, ok := s.(Capable); ok {
		of, can := capable.Capabilities()
		if reflect.TypeOf(of) == reflect.TypeOf(s) {
			return can
		}
	}
	if _, ok := s.(Describer); ok {
		return []Capability{CanSQL, CanCount}
	}
	return nil
}

// Can reports whether a source has all of some capabilities.
func Can(s Source, needed ...Capability) bool { return lacks(s, needed) == "" }

// lacks returns the first of some capabilities that a source does not have, or "".
func lacks(s Source, needed []Capability) Capability {
	if len(needed) == 0 {
		return ""
	}
	can := CapabilitiesOf(s)
	for _, c := range needed {
		if !slices.Contains(can, c) {
			return c
		}
	}
	return ""
}

// Needs returns the capabilities that a source must have to be sent the query. The same one may come more than once.
func (q *Query) Needs() []Capability {
	needed := needsOfTests(nil, q.Where, q.Filter)
	for _, key := range q.Order {
		needed = key.Column.needs(needed)
	}
	needed = needsOfColumns(needed, q.Columns)
	needed = needsOfColumns(needed, q.Match)
	if link := q.Through; link != nil {
		needed = needsOfTests(needed, link.Where, link.Filter)
		needed = needsOfColumns(needed, link.From)
		needed = needsOfColumns(needed, link.To)
	}
	return needed
}

func needsOfTests(found []Capability, where []Condition, filter Predicate) []Capability {
	for _, c := range where {
		found = c.needs(found)
	}
	return append(found, needsOfFilter(filter)...)
}

// checkCapabilities is the last defence against a read that its source might misread. A schema that would
// lead to one is refused at start-up.
func checkCapabilities(s Source, reads []Read) error {
	for i, read := range reads {
		if i > 0 && read.Query == reads[i-1].Query {
			continue
		}
		if missing := lacks(s, read.Query.Needs()); missing != "" {
			return Errorf(SourceUnavailable, "the query needs the capability %q, which the source does not declare", missing)
		}
	}
	return nil
}
