package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/riffle-graphql/riffle/internal/export/batch"
)

// progress is the [batch.Observer] that tells the operator how an export goes.
type progress struct {
	ctx  context.Context
	plan *batch.Plan
	log  io.Writer
	bar  bool

	begun    bool
	before   batch.Progress
	started  time.Time
	rows     int
	meter    *progressbar.ProgressBar
	total    chan int
	endCount func()
}

func (p *progress) Begin(h *batch.Header, at batch.Progress) {
	p.begun = true
	p.before = at
	p.started = time.Now()
	switch {
	case at.Finished:
		return
	case at.Done != nil:
		fmt.Fprintf(p.log, "Resuming after %s.\n", counted(at.Rows, "row"))
	case h.Snapshot:
		fmt.Fprintln(p.log, "An export with --snapshot cannot resume.")
	}
	if !p.bar {
		return
	}
	// The count runs beside the walk. Until it is in, or if it fails, there is a rate but no time left.
	ctx, cancel := context.WithCancel(p.ctx)
	p.meter = p.newMeter(-1)
	p.total = make(chan int, 1)
	p.endCount = cancel
	go func() {
		if total, err := p.plan.Count(ctx, h); err == nil && total > at.Rows {
			p.total <- total - at.Rows
		}
	}()
}

func (p *progress) newMeter(rows int) *progressbar.ProgressBar {
	return progressbar.NewOptions(rows, progressbar.OptionSetWriter(p.log), progressbar.OptionShowCount(),
		progressbar.OptionShowIts(), progressbar.OptionSetItsString("rows"), progressbar.OptionSetWidth(20),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetRenderBlankState(true))
}

// Advance ignores the meter's errors: it only fails to draw, or when late commits take it past its total.
func (p *progress) Advance(rows int) {
	p.rows += rows
	if p.meter == nil {
		return
	}
	select {
	case total := <-p.total:
		p.meter.ChangeMax(max(total, p.rows))
	default:
	}
	_ = p.meter.Add(rows)
}

func (p *progress) stop() {
	if p.meter != nil {
		p.endCount()
		_ = p.meter.Clear()
		p.meter = nil
	}
}

// end passes on the outcome of an export, and sums up one that succeeded.
func (p *progress) end(err error, target string) error {
	p.stop()
	switch {
	case err != nil || !p.begun:
	case p.before.Finished:
		fmt.Fprintf(p.log, "The export of %s to %s is already finished; give --restart to export again.\n", counted(p.before.Rows, "row"), target)
	default:
		took := time.Since(p.started)
		fmt.Fprintf(p.log, "Exported %s to %s in %v, at %.0f rows/s.\n",
			counted(p.before.Rows+p.rows, "row"), target, took.Round(time.Millisecond), float64(p.rows)/took.Seconds())
	}
	return err
}
