package connection

import (
	"errors"
	"fmt"
	"strings"

	"github.com/riffle-graphql/riffle/internal/query/fault"
)

// Code classifies an [Error]. GraphQL clients get it as extensions.code.
type Code string

// The error codes.
const (
	BadUserInput      Code = "BAD_USER_INPUT"
	PageTooLarge      Code = "PAGE_TOO_LARGE"
	CursorInvalid     Code = "CURSOR_INVALID"
	CursorExpired     Code = "CURSOR_EXPIRED"
	CursorMismatch    Code = "CURSOR_MISMATCH"
	SourceUnavailable Code = "SOURCE_UNAVAILABLE"
	QueryTooCostly    Code = "QUERY_TOO_COSTLY"
	Unauthenticated   Code = "UNAUTHENTICATED"
	RateLimited       Code = "RATE_LIMITED"
	Internal          Code = "INTERNAL_SERVER_ERROR"
)

// Error is a failure that a client may see. Its message holds no SQL, URL or secret.
//
// A [Source] returns one with the code BadUserInput for a value that the store refuses, with
// CursorMismatch for a bound that no longer has a place in the order, or with SourceUnavailable
// to tell the client what is wrong with the stored data.
type Error struct {
	Code    Code
	Message string
	Max     int      // with PageTooLarge: the largest size allowed
	Changed []string // with CursorMismatch: the parts of the query that changed
	Sources []string // with SourceUnavailable: the sources that failed
	// Cause is for logs, not for clients.
	Cause error
}

// Errorf returns an Error with a code and a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// failure is a source that gave no usable answer.
type failure struct {
	source string
	err    error
}

// publicReason says what is wrong with a source, in words for clients. It is empty if the failure may pass.
func publicReason(err error) string {
	if public, ok := errors.AsType[*Error](err); ok {
		return public.Message
	}
	if lasting, ok := errors.AsType[*fault.Lasting](err); ok {
		return lasting.Reason
	}
	switch {
	case errors.Is(err, ErrNoTable):
		return fault.NoTable
	case errors.Is(err, ErrNoColumn):
		return fault.NoColumn
	}
	return ""
}

// unavailable names the failed sources, with those reasons that are meant for clients.
func unavailable(failures []failure) *Error {
	e := &Error{Code: SourceUnavailable}
	var sentences []string
	var causes []error
	for _, f := range failures {
		reason := "is unavailable; try again later"
		if public := publicReason(f.err); public != "" {
			reason = "failed: " + public
		}
		e.Sources = append(e.Sources, f.source)
		sentences = append(sentences, fmt.Sprintf("source %q %s", f.source, reason))
		causes = append(causes, fmt.Errorf("source %q: %w", f.source, f.err))
	}
	e.Message, e.Cause = strings.Join(sentences, ". "), errors.Join(causes...)
	return e
}
