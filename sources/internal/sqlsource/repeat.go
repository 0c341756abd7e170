package sqlsource

import (
	"context"
	"errors"
)

// Interrupted marks a failure that is no fault of the statement, such as a killed connection.
func Interrupted(err error) error { return interrupted{err} }

type interrupted struct{ error }

func (i interrupted) Unwrap() error { return i.error }

// maxTries is low because a statement may itself be what brings its connection down.
const maxTries = 3

// Repeat does some work, and again if it was [Interrupted]. The work must start from nothing each time:
// a statement may have given some of its rows before it failed.
func Repeat(ctx context.Context, work func() error) error {
	for try := 1; ; try++ {
		err := work()
		if _, again := errors.AsType[interrupted](err); !again || try == maxTries || ctx.Err() != nil {
			return err
		}
	}
}
