package catalog

import (
	"context"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"golang.org/x/sync/errgroup"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// sqlPlace is a piece of SQL in the schema. Several connections may share it, through an input or a sort enum.
type sqlPlace struct {
	at   *ast.Position
	text string
}

// sqlUse is a piece of SQL on one table.
type sqlUse struct {
	sqlPlace
	facts *tableFacts
}

// sqlTrial tries a piece of SQL by itself, so that a mistake in it is reported at its place, and not by each
// query that holds it.
type sqlTrial struct {
	sqlUse
	// what names the SQL in a message.
	what string
	// key is set for a sort key or a field, and condition for anything else.
	key       *connection.Column
	condition connection.Clause

	works bool
	// info describes a key.
	info connection.ColumnInfo
	err  error
}

// checkSQL tries the SQL that may read arguments. The rest of a type's SQL is tried with its table.
func (k *checker) checkSQL(ctx context.Context, schema *model.Schema, lists []*model.Field, filters []filterUse) {
	var trials []*sqlTrial
	add := func(t sqlTrial) {
		if t.facts.source != nil && k.sql[t.sqlUse] == nil {
			k.sql[t.sqlUse] = &t
			trials = append(trials, &t)
		}
	}
	addCondition := func(target *model.Target, at *ast.Position, what string, sql *model.SQL) {
		for _, facts := range k.tablesOf(target) {
			add(sqlTrial{sqlUse: sqlUse{sqlPlace{at, sql.Written}, facts}, what: what, condition: sql.Blank()})
		}
	}
	for _, f := range lists {
		if where := f.Connection.Where; where != nil {
			addCondition(f.Target, f.Definition.Position, "the where of "+f.Path(), where)
		}
		for _, sort := range f.Connection.Sorts {
			for _, key := range sort.Keys {
				for _, facts := range k.tablesOf(f.Target) {
					if d := key.Derived[facts.typ]; d != nil && d.SQL != nil {
						add(sqlTrial{sqlUse: sqlUse{sqlPlace{sort.Position, d.SQL.Written}, facts}, what: "the order " + sort.Name, key: &d.Column})
					}
				}
			}
		}
	}
	for _, t := range schema.Types {
		for _, f := range t.Fields {
			if f.Role != model.Expression {
				continue
			}
			for _, table := range t.Tables {
				use := sqlUse{sqlPlace{f.Definition.Position, f.Derived.SQL.Written}, k.tables[tableID{t, table}]}
				add(sqlTrial{sqlUse: use, what: f.Path(), key: &f.Derived.Column})
			}
		}
	}
	for _, use := range filters {
		if use.Kind == model.InSQL {
			addCondition(use.target, use.Position, "the filter "+use.Name, use.SQL)
		}
	}

	var group errgroup.Group
	group.SetLimit(parallelChecks)
	for _, t := range trials {
		group.Go(func() error { t.run(ctx); return nil })
	}
	_ = group.Wait() // the faults are in the trials

	reported := map[sqlPlace]bool{}
	for _, t := range trials {
		if !t.works && !reported[t.sqlPlace] && !k.hasMistakeAt(t.at) {
			reported[t.sqlPlace] = true
			k.reportSQL(t)
		}
	}
}

func (t *sqlTrial) run(ctx context.Context) {
	facts := t.facts
	switch {
	case !facts.runsSQL() || t.key != nil && !facts.canRead(*t.key):
		return
	case facts.describer == nil: // there is no way to try it
	case t.key != nil:
		t.info, t.err = facts.describer.Column(ctx, facts.table.Name, *t.key)
	default:
		t.err = facts.tryCondition(ctx, t.condition)
	}
	t.works = t.err == nil
}

func (k *checker) reportSQL(t *sqlTrial) {
	switch {
	case t.err != nil:
		k.Errors.add(t.at, "%s refuses %s; mend its SQL: %v", t.facts, t.what, t.err)
	case !t.facts.runsSQL():
		k.Errors.refuseSQL(t.at, t.facts, t.what)
	default:
		k.Errors.add(t.at, "the source %q cannot bind arguments or claims in %s; write SQL that has none", t.facts.table.Source, t.what)
	}
}

// triedSQL returns what is known of a piece of SQL on a table, and whether it works there.
func (k *checker) triedSQL(facts *tableFacts, at *ast.Position, sql *model.SQL) (connection.ColumnInfo, bool) {
	t := k.sql[sqlUse{sqlPlace{at, sql.Written}, facts}]
	if t == nil {
		return connection.ColumnInfo{}, false
	}
	return t.info, t.works
}

// hasMistakeAt reports whether Load has found a mistake on a line, such as an unknown $name in its SQL.
func (k *checker) hasMistakeAt(at *ast.Position) bool {
	return slices.ContainsFunc(k.mistakes, func(p Problem) bool { return p.File == at.Src.Name && p.Line == at.Line })
}

// refuseSQL reports SQL that is meant for a source which runs none.
func (ps *Problems) refuseSQL(at *ast.Position, t *tableFacts, what string) {
	if t.describer == nil {
		ps.add(at, "the source %q is a service, and cannot run the SQL in %s; remove it, and have the service do that", t.table.Source, what)
	} else {
		ps.add(at, "the source %q cannot run the SQL in %s; remove it, or read these rows from an SQL database", t.table.Source, what)
	}
}
