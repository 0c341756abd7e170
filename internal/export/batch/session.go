package batch

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/export/readmodel"
	"github.com/riffle-graphql/riffle/internal/query/caller"
)

// CheckSessions refuses a read model over a source that reads as its caller, and an export from one that does not
// say who that is. [New] calls it too.
func (r Request) CheckSessions() error {
	names := SourcesOf(r.Field, r.Args)
	i := slices.IndexFunc(names, func(name string) bool { return caller.HasSession(r.Sources[name]) })
	switch {
	case i < 0:
		return nil
	case r.Whole:
		return fmt.Errorf("cannot build a read model of %s: %s", r.Field.Path(), readmodel.SessionRefusal(names[i]))
	case !r.Unrestricted && r.Claims == nil:
		return fmt.Errorf("cannot export %s, whose source %q has a session: %w", r.Field.Path(), names[i], ErrRestricted)
	}
	return nil
}

// chooseCaller works out who the sources with a session read as. Without restrictions, that is their login role.
func (p *Plan) chooseCaller() {
	if !p.Unrestricted {
		p.identity = caller.SessionsOf(p.Sources).Caller(p.Claims)
	}
}

// source returns a source as this export may see it.
func (p *Plan) source(name string) connection.Source {
	if p.Unrestricted {
		return caller.Unrestricted(p.Sources[name])
	}
	return p.Sources[name]
}

// openAsCaller opens a source whose reads are all for the export's caller.
func (p *Plan) openAsCaller(ctx context.Context, name string) (connection.Source, error) {
	if _, err := p.identity.Criteria(name); err != nil {
		return nil, aboutClaims(err)
	}
	source, err := p.openSource(p.identity.Into(ctx), name)
	if err != nil || !p.identity.ReadsAs(name) {
		return source, err
	}
	return p.identity.Reading(source), nil
}
