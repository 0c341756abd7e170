package sqlite

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
)

// Compiling a page's statement costs more than running it, so the short ones are kept.
const (
	maxPrepared    = 256
	maxPreparedSQL = 16 << 10
)

// prepared runs queries on a pool through statements that it keeps.
type prepared struct {
	db         *sql.DB
	mu         sync.Mutex
	statements map[string]*statement
}

// statement is closed by the last of its holders, of which the map is one.
type statement struct {
	*sql.Stmt
	holders atomic.Int32
}

func (s *statement) release() {
	if s.holders.Add(-1) == 0 {
		s.Close() // database/sql waits for open rows
	}
}

func (p *prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if len(query) > maxPreparedSQL {
		return p.db.QueryContext(ctx, query, args...)
	}
	s := p.hold(query)
	if s == nil {
		stmt, err := p.db.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		s = &statement{Stmt: stmt}
		s.holders.Store(2)
		if replaced := p.keep(query, s); replaced != nil {
			replaced.release()
		}
	}
	defer s.release()
	return s.QueryContext(ctx, args...)
}

func (p *prepared) hold(query string) *statement {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.statements[query]
	if s != nil {
		s.holders.Add(1)
	}
	return s
}

// keep adds a statement, and returns the one that made room for it: its twin, or one at random.
func (p *prepared) keep(query string, s *statement) *statement {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.statements == nil {
		p.statements = map[string]*statement{}
	}
	replaced := p.statements[query]
	if replaced == nil && len(p.statements) == maxPrepared {
		for other := range p.statements {
			replaced = p.statements[other]
			delete(p.statements, other)
			break
		}
	}
	p.statements[query] = s
	return replaced
}

func (p *prepared) close() {
	p.mu.Lock()
	statements := p.statements
	p.statements = nil
	p.mu.Unlock()
	for _, s := range statements {
		s.release()
	}
}
