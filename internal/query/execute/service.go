// Package execute runs GraphQL operations on the engine. Both ways in use it: the standalone server calls
// [Request.Execute], and package adapter calls the stages one by one for the fields of a gqlgen application.
//
// A request passes through four stages:
//
//	plan    package plan turns the document into steps
//	bind    bind.go gives each step its arguments and claims, and prices it
//	load    load.go reads each step once, for all of its parents
//	write   write.go turns the rows into JSON
package execute

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"golang.org/x/sync/semaphore"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/query/guard"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Config is relay.Config with its defaults filled in, which documents the fields.
type Config struct {
	Sources           map[string]connection.Source
	Guard             guard.Options
	AllowMissingIndex bool
	Keys              *connection.Keys
	IDs               globalid.Codec
	MaxCost           int
	MaxReply          int
	MaxMemory         int
	PlanCache         int
	Logger            *slog.Logger
	Observer          Observer
	// GoFields is set for an application's schema, by "Type.field".
	GoFields map[string]plan.GoField
}

// Observer is told of each page.
type Observer interface {
	Page(ctx context.Context, connection string, took time.Duration, served int, partial bool, err error)
}

// Service is a schema with its sources. It is safe for concurrent use.
type Service struct {
	Config  Config
	Model   *model.Schema
	Sources *guard.Set
	Planner *plan.Planner
	// Sessions holds those of the sources that read as their caller.
	Sessions caller.Sessions

	memory *budget.Pool
}

// New contacts the sources, and checks the schema against them.
func New(ctx context.Context, c *catalog.Catalog, config Config) (*Service, error) {
	if c.Model().Public == nil {
		return nil, errors.New("the schema has mistakes; mend those that catalog.Load reported")
	}
	if err := checkSteps(c.Model(), config.GoFields); err != nil {
		return nil, err
	}
	if err := checkOptions(c.Model(), config); err != nil {
		return nil, err
	}
	s := &Service{Config: config, Model: c.Model(), Sources: guard.NewSet(c.Sources(), config.Sources, config.Guard)}
	s.memory = budget.NewPool(config.MaxMemory)
	s.Sessions = caller.SessionsOf(config.Sources)
	s.Planner = plan.New(s.Model, s.Sources.All(), config.GoFields, config.PlanCache)
	err := s.Sources.Start(ctx, func(ctx context.Context, joining string, skip []string) error {
		return s.check(ctx, c, joining, skip)
	})
	return s, err
}

// Request is the state of one operation. In a subscription, each event is a request.
type Request struct {
	Service   *Service
	Operation *graphql.OperationContext
	Plans     plan.Operation

	ctx         context.Context
	account     *budget.Account
	ownsAccount bool
	inputs      bind.Inputs
	loads       *semaphore.Weighted

	mu      sync.Mutex
	cost    float64 // in rows, of all that has been bound
	written int     // the bytes of JSON that [Request.WriteField] has returned
}

type claimsKey struct{}

// WithClaims returns a context for a caller with these claims.
func WithClaims(ctx context.Context, claims map[string]any) context.Context {
	return context.WithValue(ctx, claimsKey{}, claims)
}

// ClaimsOf returns the claims that [WithClaims] has put in a context, or nil.
func ClaimsOf(ctx context.Context) map[string]any {
	claims, _ := ctx.Value(claimsKey{}).(map[string]any)
	return claims
}
