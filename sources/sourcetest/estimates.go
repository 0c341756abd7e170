package sourcetest

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
)

// checkEstimates checks the form of an estimate, whose value is the source's own affair, and that the reads
// beside it are still answered.
func (c *checker) checkEstimates(ctx context.Context) {
	const topic = "estimates"
	if !connection.Can(c.source, connection.CanEstimate) {
		return
	}
	plain, estimate := filtered(), filtered()
	estimate.Estimate = true
	answers, err := c.fetch(ctx, []connection.Read{estimate, plain, estimate})
	if err != nil || len(answers) != 3 {
		c.fail(topic, "%d answers to 3 reads: %v", len(answers), err)
		return
	}
	if fault := compare(plain, answers[1], c.ref.answer(plain)); fault != "" {
		c.fail(topic, "%s\n\tin a read between two estimates: %s", fault, describe(plain))
	}
	for _, answer := range []connection.Rows{answers[0], answers[2]} {
		guess := answer.Estimate
		if answer.Len > 0 || !guess.IsNull() && (guess.Kind() != connection.Int || guess.Int() < 0) {
			c.fail(topic, "got %d rows and the estimate %v; want no rows, and a count or NULL", answer.Len, guess)
		}
	}
}
