// Package batch walks a whole connection in batches that can be recorded, resumed and verified. It is the
// common core of exports to files, to tables and to an application's own function.
package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/query/guard"
	"github.com/riffle-graphql/riffle/internal/query/layout"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// The rows in a batch: by default, and at most.
const (
	DefaultSize = 10_000
	MaxSize     = 100_000
)

// readTimeout only ends a read that hangs. One under a filter that few rows pass may rightly be slow.
const readTimeout = 5 * time.Minute

// ErrRestricted is the failure of a plan that has neither claims nor leave to do without.
var ErrRestricted = errors.New("its rows are restricted")

// Request says what to walk.
type Request struct {
	Schema  *model.Schema
	Field   *model.Field
	Sources map[string]connection.Source
	// Args holds the order and the filters, as JSON decodes them.
	Args map[string]any
	// Fields are those to read. The default is all that clients can select without a relation.
	Fields       []string
	Claims       map[string]any
	Unrestricted bool
	// Whole reads every column of every row, whatever defaults the filters have. It takes no Args or Fields.
	Whole bool
	// Snapshot reads each source in one transaction.
	Snapshot bool
	IDs      globalid.Codec
	Size     int
}

// Plan is a checked request.
type Plan struct {
	Request
	Layout *layout.Layout
	// Criteria is all that decides the result. A caller adds its own before it starts.
	Criteria Criteria

	tables   []model.Table // by part
	slots    [][]int       // by member
	columns  [][]column    // by member, then field
	narrow   []connection.Narrowing
	sources  map[string]connection.Source // as they are read
	identity *caller.Identity
	releases []func()
}

// Connection finds a connection by its name at the root, or as Type.field.
func Connection(schema *model.Schema, name string) (*model.Field, error) {
	var known []string
	for _, t := range schema.Types {
		for _, f := range t.Fields {
			if f.Connection == nil {
				continue
			}
			if f.Path() == name || t == schema.Query && f.Name == name {
				return f, nil
			}
			if t == schema.Query {
				known = append(known, f.Name)
			}
		}
	}
	return nil, fmt.Errorf("there is no connection %q; %s", name, nearest.Or(name, known, "name one of: "+strings.Join(known, ", ")))
}

// New checks a request. Close the plan to end its snapshots.
func New(ctx context.Context, r Request) (*Plan, error) {
	p, f := &Plan{Request: r}, r.Field
	p.Size = cmp.Or(p.Size, DefaultSize)
	if p.Size < 1 || p.Size > MaxSize {
		return nil, fmt.Errorf("the batch size is %d; give one from 1 to %d", p.Size, MaxSize)
	}
	if p.IDs == nil {
		p.IDs = globalid.Standard{}
	}
	if len(f.Slots) > 0 && !p.Whole {
		return nil, fmt.Errorf("%s lists the rows under one %s; export a connection of %s, with a filter", f.Path(), f.Owner.Name, p.Schema.Query.Name)
	}
	if err := p.prepare(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Plan) prepare(ctx context.Context) error {
	if err := p.checkRequest(); err != nil {
		return err
	}
	if err := p.chooseFields(); err != nil {
		return err
	}
	p.chooseCaller()
	if err := p.openSources(ctx); err != nil {
		return err
	}
	page, err := p.bind()
	if err != nil {
		return err
	}
	sort := p.Field.Connection.Sorts[page.Sort]
	p.Criteria = p.criteria(sort, page)
	p.Layout, err = p.layOut(sort, page.Descending, p.sources)
	if err != nil {
		return err
	}
	p.narrow, err = page.Narrowed.Resolve(ctx)
	return err
}

// Close ends the plan's snapshots.
func (p *Plan) Close() {
	for _, release := range p.releases {
		release()
	}
}

// layOut lists the rows under all parents at once, should the connection be nested.
func (p *Plan) layOut(sort *model.Sort, descending bool, sources map[string]connection.Source) (*layout.Layout, error) {
	target := &model.Target{Name: p.Field.Target.Name}
	for _, m := range p.Field.Target.Members {
		target.Members = append(target.Members, model.Member{Type: m.Type})
	}
	f := &model.Field{Name: p.Field.Name, Owner: p.Field.Owner, Role: p.Field.Role, Connection: p.Field.Connection, Target: target}
	return layout.Live(f, sort, descending, p.slots, sources)
}

func (p *Plan) checkRequest() error {
	if err := p.CheckSessions(); err != nil {
		return err
	}
	f := p.Field
	restricted := slices.ContainsFunc(f.Target.Members, func(m model.Member) bool { return m.Type.DependsOnCaller() })
	switch {
	case p.Unrestricted && p.Claims != nil:
		return errors.New("an export has claims or is unrestricted; choose one")
	case restricted && !p.Unrestricted && p.Claims == nil:
		return fmt.Errorf("cannot export %s: %w", f.Path(), ErrRestricted)
	case p.Whole:
		return nil
	}
	return checkArguments(f.Connection, p.Args)
}

func (p *Plan) bind() (bind.Page, error) {
	if p.Whole {
		return bind.Page{Descending: p.Field.Connection.Descending}, nil
	}
	binder := bind.Binder{Schema: p.Schema, IDs: p.IDs, Sources: p.sources, Claims: p.Claims, Identity: p.identity, Unrestricted: p.Unrestricted}
	page, err := binder.Page(p.Field, p.Args, nil)
	return page, aboutClaims(err)
}

// aboutClaims puts a refusal that is meant for a client with a token in terms of an export's claims.
func aboutClaims(err error) error {
	refused, ok := errors.AsType[*connection.Error](err)
	if !ok || refused.Code != connection.Unauthenticated {
		return err
	}
	reason, remedy, _ := strings.Cut(refused.Message, ";")
	if strings.HasSuffix(remedy, "that has it") {
		return fmt.Errorf("%s; add it to the claims", reason)
	}
	return fmt.Errorf("%s; correct the claims", reason)
}

type snapshotter interface {
	Snapshot(context.Context) (connection.Source, func(), error)
}

// openSources guards the sources of the connection, or snapshots of them.
func (p *Plan) openSources(ctx context.Context) error {
	opened := map[string]connection.Source{}
	for _, table := range p.Field.Target.Parts() {
		p.tables = append(p.tables, table)
	}
	for _, name := range SourcesOf(p.Field, p.Args) {
		source, err := p.openAsCaller(ctx, name)
		if err != nil {
			return err
		}
		opened[name] = source
	}
	p.sources = guard.NewSet(slices.Collect(maps.Keys(opened)), opened, guard.Options{Timeout: readTimeout}).All()
	return nil
}

func (p *Plan) openSource(ctx context.Context, name string) (connection.Source, error) {
	source := p.source(name)
	if source == nil {
		return nil, fmt.Errorf("there is no source %q; add it", name)
	}
	if !p.Snapshot {
		return source, nil
	}
	database, ok := source.(snapshotter)
	if !ok {
		return nil, fmt.Errorf("the source %q is a service, and has no transactions to take a snapshot with; export without --snapshot", name)
	}
	snapshot, release, err := database.Snapshot(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot take a snapshot of the source %q: %w", name, err)
	}
	p.releases = append(p.releases, release)
	return snapshot, nil
}
