package caller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/riffle-graphql/riffle/connection"
)

// Identity is one caller, as the sessions of a schema's sources see them. It is safe for concurrent use.
// It is nil if no source has a session, and its methods then do nothing.
type Identity struct {
	sessions Sessions
	claims   map[string]any

	mu sync.Mutex
	// seen is filled on demand, since an application makes an Identity for each resolver that it runs.
	seen []view
}

// view is what one session makes of a caller.
type view struct {
	session  *Session
	values   []string
	criteria []connection.Criterion
	err      error
}

// Caller returns the caller who has some claims. They are nil for one who is anonymous.
func (s Sessions) Caller(claims map[string]any) *Identity {
	if len(s) == 0 {
		return nil
	}
	return &Identity{sessions: s, claims: claims}
}

func (id *Identity) viewOf(session *Session) view {
	id.mu.Lock()
	defer id.mu.Unlock()
	for _, v := range id.seen {
		if v.session == session {
			return v
		}
	}
	v := view{session: session}
	v.values, v.err = session.values(id.claims)
	v.criteria = session.criteria(id.claims, v.values)
	id.seen = append(id.seen, v)
	return v
}

// ReadsAs reports whether a source has a session, and so may hide any row from this caller.
func (id *Identity) ReadsAs(source string) bool { return id != nil && id.sessions[source] != nil }

// Criteria returns what a cursor is bound to if its list reads a source, or why this caller cannot read it.
func (id *Identity) Criteria(source string) ([]connection.Criterion, error) {
	if !id.ReadsAs(source) {
		return nil, nil
	}
	v := id.viewOf(id.sessions[source])
	return v.criteria, v.err
}

// Key spells the settings that a source gets for this caller. Two callers may share a statement on that source, or
// its result, only if their keys are equal. The key is empty if the source has no session.
//
// Unlike [Identity.Criteria], it covers every claim that the source is sent.
func (id *Identity) Key(source string) string {
	if !id.ReadsAs(source) {
		return ""
	}
	v := id.viewOf(id.sessions[source])
	if v.err != nil {
		return "refused: " + v.err.Error()
	}
	pairs := make([]string, len(v.values))
	for i, value := range v.values {
		pairs[i] = fmt.Sprintf("%s=%q", v.session.Names[i], value)
	}
	return strings.Join(pairs, " ")
}

// KeyOfAll is [Identity.Key] for all sources at once.
func (id *Identity) KeyOfAll() string {
	if id == nil {
		return ""
	}
	var keys strings.Builder
	for _, source := range slices.Sorted(maps.Keys(id.sessions)) {
		keys.WriteString(id.Key(source) + "\n")
	}
	return keys.String()
}

type identityKey struct{}

// Into returns a context whose reads are for this caller.
func (id *Identity) Into(ctx context.Context) context.Context {
	if id == nil {
		return ctx
	}
	return context.WithValue(ctx, identityKey{}, id)
}

// Of returns the caller that a context's reads are for, or nil.
func Of(ctx context.Context) *Identity {
	id, _ := ctx.Value(identityKey{}).(*Identity)
	return id
}

var errUnknown = errors.New("the source has a session, and was not told who the caller is; " +
	"read it through package relay or export, and if you wrap it, embed the *postgres.Source in your type")

// Values returns the value of each of the session's settings, for the caller in a context.
func (s *Session) Values(ctx context.Context) ([]string, error) {
	if id := Of(ctx); id != nil {
		for _, known := range id.sessions {
			if known == s {
				v := id.viewOf(s)
				return v.values, v.err
			}
		}
	}
	return nil, errUnknown
}

// describer stands in for a caller during work that all callers share.
var describer = &Identity{}

// Describing returns a context for statements that read no rows, and whose results all callers share, such as a
// table's description. They must not depend on the caller who happened to need them first.
func Describing(ctx context.Context) context.Context { return describer.Into(ctx) }

// IsDescribing reports whether a context is from [Describing].
func IsDescribing(ctx context.Context) bool { return Of(ctx) == describer }
