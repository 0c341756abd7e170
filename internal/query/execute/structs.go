package execute

import (
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// The estimated bytes of a row in an application's struct, and of a field that gqlgen has yet to write.
const structBytes, fieldBytes = 256, 16

// ChargeStructs charges for a result that is about to fill an application's structs, and for the reply that gqlgen
// will make of them. gqlgen cannot be stopped halfway, and a cell of 1 MB under 1,000 aliases is a reply of 1 GB.
// The rows below the result are charged when their own turn comes.
func (r *Request) ChargeStructs(result *Result) error {
	if result.Err != nil || result.Level == nil || result.First < 0 {
		return nil //nolint:nilerr // a failed result fills no struct, and its caller reports the error
	}
	level, rows := result.Level, 1
	step := level.Invocation.Step
	if result.Page != nil {
		rows = len(result.Page.Edges)
	}
	for row := result.First; row < result.First+rows; row++ {
		object := step.Page
		if object == nil {
			object = step.Members[level.Part(row).Member].Object
		}
		if err := r.charge(structBytes + level.replySize(object, row)); err != nil {
			return err
		}
	}
	return nil
}

// replySize estimates what one row adds to the reply, under an object that is the row's own or its connection's.
func (l *Level) replySize(object *plan.Object, row int) (bytes int) {
	if object == nil {
		return 0
	}
	part := l.Part(row)
	for i := range object.Fields {
		f := &object.Fields[i]
		bytes += fieldBytes + len(f.Key)
		switch {
		case f.Kind == plan.Edges || f.Kind == plan.Application && f.Object != nil: // the latter in the event of a live list
			bytes += l.replySize(f.Object, row)
		case f.Kind == plan.Node || f.Kind == plan.Nodes:
			bytes += l.replySize(f.Rows[part.Member], row)
		case f.Model != nil && f.Model.Role == model.Column && f.Model.Owner == part.Type:
			if cell := part.Cells[f.Model.Slots[0]]; cell >= 0 {
				bytes += l.Rows[row].Row[cell].Size()
			}
		}
	}
	return bytes
}
