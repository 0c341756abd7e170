package caller

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
)

// Holder is embedded in a source that may have a session. It adds no exported method to that source, and an
// application's wrapper that embeds the source passes it on.
type Holder struct {
	session      *Session
	unrestricted connection.Source
}

// Hold returns the Holder of a source with a session. unrestricted is the same database without one.
func Hold(session *Session, unrestricted connection.Source) Holder {
	return Holder{session, unrestricted}
}

func (h Holder) holder() Holder { return h }

func holderOf(source connection.Source) Holder {
	if embeds, ok := source.(interface{ holder() Holder }); ok {
		return embeds.holder()
	}
	return Holder{}
}

// HasSession reports whether a source reads as its caller.
func HasSession(source connection.Source) bool { return holderOf(source).session != nil }

// Unrestricted returns a source that reads every row, or fails if it may not. One with no session is returned as it is.
func Unrestricted(source connection.Source) connection.Source {
	if h := holderOf(source); h.session != nil {
		return h.unrestricted
	}
	return source
}

// Sessions holds the session of each source that has one, by the source's name.
type Sessions map[string]*Session

// SessionsOf returns the sessions of some sources, which must not be guarded yet.
func SessionsOf(sources map[string]connection.Source) Sessions {
	sessions := Sessions{}
	for name, source := range sources {
		if session := holderOf(source).session; session != nil {
			sessions[name] = session
		}
	}
	return sessions
}

// Reading returns a source whose every read is for this caller.
func (id *Identity) Reading(source connection.Source) connection.Source {
	return &fixedCaller{source, id}
}

type fixedCaller struct {
	inner    connection.Source
	identity *Identity
}

// Capabilities implements [connection.Capable].
func (s *fixedCaller) Capabilities() (connection.Source, []connection.Capability) {
	return s, connection.CapabilitiesOf(s.inner)
}

// Fetch implements [connection.Source].
func (s *fixedCaller) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	return s.inner.Fetch(s.identity.Into(ctx), reads)
}
