package relay

import (
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/layout"
	"github.com/riffle-graphql/riffle/internal/model"
)

// link is a selection that reads rows: a connection, or a look-up. Requests share it.
type link struct {
	selected
	target *model.Target
	// field is set for a connection, with the shape of its page and what that needs.
	field *model.Field
	page  *shape
	want  connection.Want
	// These say which lists, and whether the cursors of the edges, an application's structs need.
	edges, nodes, cursors bool

	members  []member
	children []*link
	// plain is true if no application code stands between any of its rows and the reply.
	plain bool
	// whole is true if it reads every column, whatever is selected.
	whole bool

	layouts []func() (*layout.Layout, error) // ascending and descending for each sort
}

// member is what a link does with the rows of one type.
type member struct {
	slots []int
	shape *shape // of a look-up
	// starts has an entry for each child link that these rows lead to.
	starts []start
}

type start struct {
	child int
	field *model.Field
}

// shape is what to write for an object of one type.
type shape struct {
	steps []step
}

// step is one field of a shape.
type step struct {
	selected
	key  string // "alias":
	op   op
	typ  *ast.Type
	text string // the JSON of a type's name

	field  *model.Field
	child  int      // among the link's children
	shape  *shape   // of an edge, a PageInfo, or introspection
	shapes []*shape // of a connection's rows, by member
}

type op uint8

const (
	opApplication op = iota
	opTypeName
	opColumn
	opID
	opChild
	opRoot
	opMeta
	opEdges
	opNodes
	opNode
	opCursor
	opPageInfo
	opTotalCount
	opCapped
	opPageSize
	opMissing
	opHasNext
	opHasPrevious
	opStartCursor
	opEndCursor
)
