package connection

import "context"

// estimates gathers the estimates of a level's pages, so that each source gets one call for them all.
type estimates struct {
	tasks []task
	// pages has the page of each task.
	pages []*Page
}

// add starts the estimate of a finished page from its counts. A table whose count stopped short of the cap
// needs no guess: with a cap of 1000 and tables of 40 and 1001, the estimate is 40 and a guess at the second.
func (e *estimates) add(p *Page, tasks []task) {
	if !p.Capped || len(p.Missing) > 0 {
		return
	}
	counted := 0
	for _, t := range tasks {
		switch {
		case t.purpose != forCount:
		case t.rows.Len < t.read.Limit:
			counted += t.rows.Len
		default:
			t.read.Estimate = true
			e.tasks = append(e.tasks, task{part: t.part, purpose: forCount, read: t.read})
			e.pages = append(e.pages, p)
		}
	}
	p.Estimate = IntValue(int64(counted))
}

// read adds the guesses of the sources. One that has none, or that fails, costs a page only its estimate.
func (e *estimates) read(ctx context.Context, of *pager) {
	var asked []task
	var askers []*Page
	for i, t := range e.tasks {
		if Can(of.list.parts[t.part].Source, CanEstimate) {
			asked = append(asked, t)
			askers = append(askers, e.pages[i])
		} else {
			e.pages[i].Estimate = Value{}
		}
	}
	if len(asked) == 0 {
		return
	}
	w := &pager{list: of.list, request: &Request{}}
	err := w.fetch(ctx, asked)
	for i, t := range asked {
		p, guess := askers[i], t.rows.Estimate
		if err != nil || guess.Kind() != Int || p.Estimate.IsNull() {
			p.Estimate = Value{}
			continue
		}
		// The count has seen Limit rows, whatever the source's statistics say.
		p.Estimate = IntValue(p.Estimate.Int() + max(guess.Int(), int64(t.read.Limit)))
	}
}
