package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/export/readmodel"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// linkReadModel points a sound connection at its read model, if it names one.
func (b *builder) linkReadModel(f *model.Field, u use) {
	if !u.has("readModel") {
		return
	}
	source, table, _ := strings.Cut(u.text("readModel"), ".")
	if refusal := readmodel.Refusal(f); refusal != "" {
		b.add(u.Position, "%s; remove readModel from %s", refusal, f.Path())
	} else if source == "" || table == "" {
		b.add(u.Position, "readModel is %q; give a source and a table, as in \"main.feed\"", u.text("readModel"))
	} else {
		f.Connection.ReadModel = &model.Table{Source: source, Name: table, Position: u.Position}
	}
}

// checkReadModels checks that each read model holds what its connection shows, with an index for each order.
func (k *checker) checkReadModels(ctx context.Context, schema *model.Schema) {
	for f := range schema.ReadModels() {
		at := f.Connection.ReadModel
		if k.SkipReadModels || slices.Contains(k.Skip, at.Source) {
			continue
		}
		if err := k.checkReadModel(ctx, f, at); err != nil {
			k.Errors.add(at.Position, "%s cannot use its read model: %v", f.Path(), err)
		}
	}
}

func (k *checker) checkReadModel(ctx context.Context, f *model.Field, at *model.Table) error {
	for _, table := range f.Target.Parts() {
		if caller.HasSession(k.sources[table.Source]) {
			return fmt.Errorf("%s; remove readModel", readmodel.SessionRefusal(table.Source))
		}
	}
	if caller.HasSession(k.sources[at.Source]) {
		return fmt.Errorf("the source %q has a session, and a read model is not read as the caller; keep it in a source that has none", at.Source)
	}
	describer, ok := k.sources[at.Source].(connection.Describer)
	if !ok {
		return fmt.Errorf("there is no PostgreSQL source %q; add it with --source %s=URL", at.Source, at.Source)
	}
	command := fmt.Sprintf("riffle export %s --into %s.%s", f.Path(), at.Source, at.Name)
	info, err := describer.Table(ctx, at.Name)
	if errors.Is(err, connection.ErrNoTable) {
		return fmt.Errorf("the source %q has no table %q; build it with: %s", at.Source, at.Name, command)
	} else if err != nil {
		return err
	}
	table := readmodel.Of(f)
	switch lacking := table.Lacks(info.Comment); lacking {
	case "":
	case readmodel.Heading:
		return fmt.Errorf("the table %q of %s is not one; name a table that riffle export has built", at.Name, at.Source)
	default:
		return fmt.Errorf("it was built from another schema, and this one needs: %s; rebuild it with: %s", lacking, command)
	}
	for _, sort := range f.Connection.Sorts {
		for _, m := range f.Target.Members {
			q := &connection.Query{Table: at.Name, Order: readmodel.Order(sort, f.Connection.Descending)}
			for _, name := range table.Fronts(m) {
				q.Match = append(q.Match, connection.Column{Name: name})
			}
			plan, err := describer.Explain(ctx, q)
			if err != nil {
				return err
			}
			if !plan.Front || plan.Keys < len(q.Order) {
				return fmt.Errorf("no index of it serves one of the orders; rebuild it with: %s", command)
			}
			v := Verdict{Connection: f.Path(), Order: cmp.Or(sort.Name, keyOrder), Source: at.Source, Table: at.Name, Status: Indexed, Index: plan.Index}
			if !slices.Contains(k.Verdicts, v) {
				k.Verdicts = append(k.Verdicts, v)
			}
		}
	}
	return nil
}
