package httpapi

import "github.com/vektah/gqlparser/v2/gqlerror"

// withHints returns copies of a document's errors, with what [Options.Hint] adds to each.
func (t *transport) withHints(errs gqlerror.List) gqlerror.List {
	if t.Hint == nil {
		return errs
	}
	hinted := make(gqlerror.List, len(errs))
	for i, err := range errs {
		hinted[i] = new(*err)
		if hint := t.Hint(err.Message); hint != "" {
			hinted[i].Message += " " + hint
		}
	}
	return hinted
}
