// Package fault marks the failures of a source that trying again cannot mend, so that a client is told
// what is wrong instead of to wait.
package fault

// The reasons that several engines share. Clients see them, so they hold no SQL and no stored value.
const (
	NoTable  = "a table that the schema uses is missing, or may not be read; the server's operator must restore it or change the schema"
	NoColumn = "a column that the schema uses is missing, or may not be read; the server's operator must restore it or change the schema"
	Denied   = "the server lacks a privilege that the query needs; its operator must grant it"
	BadSQL   = "the schema's SQL or a view no longer fits the database; the server's operator must correct it"
	BadValue = "the schema's SQL or a view fails on a stored value; the server's operator must correct one or the other"
	BadClaim = "a policy or the schema's SQL fails on the caller's claims, or on a stored value; send a token with the claims that it needs, or tell the server's operator"
	Stopped  = "the database stopped the query, at one of its limits or on request; " + AskForLess

	// AskForLess is the remedy for a query that is too much work.
	AskForLess = "narrow the query, or ask the server's operator for an index"
)

// Lasting is a failure with a reason for clients. It reads as its cause, which is for logs and for authors.
type Lasting struct {
	Reason string
	Cause  error
}

// Mark returns err as a [Lasting] failure, or unchanged if there is no reason.
func Mark(err error, reason string) error {
	if err == nil || reason == "" {
		return err
	}
	return &Lasting{Reason: reason, Cause: err}
}

func (l *Lasting) Error() string { return l.Cause.Error() }

func (l *Lasting) Unwrap() error { return l.Cause }
