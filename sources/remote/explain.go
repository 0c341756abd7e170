package remote

import (
	"context"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/explain"
)

// noteRequest adds a request that has just ended to the operation's explanation, if it has one.
func noteRequest(ctx context.Context, body []byte, questions []*question, answers []connection.Rows, start time.Time) {
	call := explain.CallOf(ctx)
	if call == nil || !call.IsRecorded() {
		return
	}
	run := &explain.Run{Query: questions[0].read.Query, Request: string(body), Took: time.Since(start)}
	for i, rows := range answers {
		if questions[i].read.CountOnly {
			run.Returned++
		} else {
			run.Returned += rows.Len
		}
	}
	call.Add(run)
}
