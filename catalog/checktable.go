package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// tableFacts is what a source says of one table of one type.
type tableFacts struct {
	Report
	checker *checker
	typ     *model.Type
	table   model.Table
	// source is nil if the table cannot be checked. describer and info are nil too for a service.
	source    connection.Source
	describer connection.Describer
	info      *connection.Table
	// columns has an entry for each slot that was found.
	columns map[int]connection.ColumnInfo
	// orderCaveats hold only for some orders.
	orderCaveats []connection.Caveat
}

func (t *tableFacts) read(ctx context.Context) {
	name, at := t.table.Source, t.table.Position
	source, ok := t.checker.sources[name]
	if !ok {
		known := slices.Sorted(maps.Keys(t.checker.sources))
		t.Errors.add(at, "there is no source %q; %s", name, nearest.Or(name, known, "add it with --source "+name+"=URL"))
		return
	}
	if slices.Contains(t.checker.Skip, name) {
		return
	}
	t.source = source
	t.describer, _ = source.(connection.Describer)
	t.checkCapabilities()
	if t.describer == nil {
		t.checkKinds()
	}
	if len(t.Errors) > 0 {
		t.source = nil
	} else if t.describer != nil {
		t.readDescription(ctx)
	}
}

// readDescription compares the type with its table.
func (t *tableFacts) readDescription(ctx context.Context) {
	name, at := t.table.Source, t.table.Position
	info, err := t.describer.Table(ctx, t.table.Name)
	if errors.Is(err, connection.ErrNoTable) {
		t.Errors.add(at, "the source %q has no table %q; %s", name, t.table.Name,
			nearest.Or(t.table.Name, t.checker.tableNames[name](), "check the name, and that this user may read it"))
	} else if err != nil {
		t.Errors.add(at, "cannot read %s: %v", t, err)
	}
	if err != nil {
		t.source = nil
		return
	}
	t.info = info
	if info.View {
		t.typ.HasView.Store(true)
	}
	t.columns = map[int]connection.ColumnInfo{}
	for _, f := range t.typ.Fields {
		if f.Role == model.Column {
			t.checkColumn(ctx, f)
		}
	}
	t.checkKey(ctx)
	// A restricted slot holds the values of the column behind it, or NULL.
	for slot, derived := range t.typ.Derived {
		if raw, found := t.columns[t.typ.RawSlot(slot)]; found && derived.Rule != nil {
			raw.Nullable = true
			t.columns[slot] = raw
		}
	}
	t.checkConditions(ctx)
}

func (t *tableFacts) String() string {
	return fmt.Sprintf("the table %q of %s", t.table.Name, t.table.Source)
}

func (t *tableFacts) runsSQL() bool { return connection.Can(t.source, connection.CanSQL) }

// canRead reports whether the source can work out some columns, which may be derived.
func (t *tableFacts) canRead(columns ...connection.Column) bool {
	q := connection.Query{Columns: columns}
	return connection.Can(t.source, q.Needs()...)
}

// ownCondition is SQL that a type has for its rows or for one of its fields.
type ownCondition struct {
	at     *ast.Position
	what   string
	clause connection.Clause
}

func (t *tableFacts) conditions() (conditions []ownCondition) {
	for _, clause := range t.table.Clauses() {
		conditions = append(conditions, ownCondition{t.table.Position, "the where of @rows", clause})
	}
	addRule := func(at *ast.Position, what string, r *model.Restriction) {
		if r != nil && r.SQL != nil {
			noClaims := make([]connection.Value, len(r.Claims))
			conditions = append(conditions, ownCondition{at, what, connection.Clause{Text: r.SQL, Values: noClaims, Claims: r.Claims}})
		}
	}
	addRule(t.typ.Position, "the where of @restrict", t.typ.Restrict)
	for _, f := range t.typ.Fields {
		addRule(f.Definition.Position, "the @restrict of "+f.Path(), ruleOf(f))
	}
	return conditions
}

// ruleOf returns a field's own @restrict, or nil. A relation that only starts from a restricted field has none.
func ruleOf(f *model.Field) *model.Restriction {
	if f.Role == model.Expression {
		return f.Derived.Rule
	}
	u, restricted := find(f.Definition.Directives, "restrict")
	if !restricted || u.flag("public") || len(f.Slots) == 0 || f.Owner.Derived[f.Slots[0]] == nil {
		return nil
	}
	return f.Owner.Derived[f.Slots[0]].Rule
}

// checkConditions tries the type's own SQL, so that a mistake in it is reported once, and even if only
// node(id) leads to the type.
func (t *tableFacts) checkConditions(ctx context.Context) {
	for _, c := range t.conditions() {
		if err := t.tryCondition(ctx, c.clause); err != nil {
			t.Errors.add(c.at, "%s refuses %s; mend its SQL: %v", t, c.what, err)
			t.source = nil
		}
	}
}

func (t *tableFacts) tryCondition(ctx context.Context, clause connection.Clause) error {
	_, err := t.describer.Explain(ctx, &connection.Query{Table: t.table.Name, SQL: []connection.Clause{clause}})
	return err
}

// checkCapabilities refuses the SQL and the derived columns of a type whose source has no such things.
func (t *tableFacts) checkCapabilities() {
	if !t.runsSQL() {
		for _, c := range t.conditions() {
			t.Errors.refuseSQL(c.at, t, c.what)
		}
	}
	for _, f := range t.typ.Fields {
		at, rule := f.Definition.Position, ruleOf(f)
		var raw connection.Column
		if f.Role == model.Column {
			raw = t.typ.Columns[t.typ.RawSlot(f.Slots[0])]
		}
		switch {
		case (raw.SQL != "" || raw.Derived != nil) && !t.runsSQL():
			t.Errors.refuseSQL(at, t, f.Path())
		case !t.canRead(raw):
			t.Errors.add(at, "the source %q cannot bind claims in the SQL of %s; write SQL that has none", t.table.Source, f.Path())
		case rule == nil || rule.SQL != nil && !t.runsSQL(): // the second is refused above
		case !t.canRead(t.typ.ColumnsAt(f.Slots)...):
			t.Errors.add(at, "the source %q cannot hide %s in some rows and show it in others; move the field to a type of its own, restrict that, and relate to it",
				t.table.Source, f.Path())
		}
	}
}

// checkKinds refuses a key of unknown type in a source that cannot describe itself.
func (t *tableFacts) checkKinds() {
	for _, c := range t.typ.Columns {
		if c.Kind == connection.Null {
			t.Errors.add(t.table.Position, "the source %q is a service, and cannot say what type %q has; give %s a field for it, such as rowId: BigInt! @column(name: %q) @hidden",
				t.table.Source, c, t.typ.Name, c.Name)
		}
	}
}

func (t *tableFacts) describe(ctx context.Context, slot int, at *ast.Position, remedy string) (connection.ColumnInfo, bool) {
	c := t.typ.Columns[slot]
	info, err := t.describer.Column(ctx, t.table.Name, c)
	switch {
	case errors.Is(err, connection.ErrNoColumn) && c.Name != "":
		known := namesOf(t.info.Columns, func(c connection.ColumnInfo) string { return c.Name })
		if hint := nearest.Or(c.Name, known, ""); hint != "" {
			remedy = hint + " If so, " + remedy
		}
		t.Errors.add(at, "%s has no column %q; %s", t, c.Name, remedy)
	case err != nil:
		t.Errors.add(at, "cannot read %q of %s: %v", c, t, err)
	default:
		t.columns[slot] = info
	}
	return info, err == nil
}

func (t *tableFacts) checkColumn(ctx context.Context, f *model.Field) {
	at, slot := f.Definition.Position, t.typ.RawSlot(f.Slots[0])
	c := t.typ.Columns[slot]
	info, ok := t.describe(ctx, slot, at, `name it with @column(name: "…")`)
	if !ok {
		return
	}
	fits := shows(f.Scalar, info.Kind)
	if f.Scalar.Depth > 0 {
		fits = info.Kind == connection.List && shows(f.Scalar, info.Item)
	}
	if !fits {
		remedy := "make it " + model.ScalarFor(info)
		if f.Scalar.Format == model.Enum && info.Kind == connection.Int {
			remedy += ", or give each value of " + f.Scalar.Name + " its number with @stored(as: …)"
		}
		t.Errors.add(at, "%s is %s, and %q of %s is %s; %s", f.Path(), f.Definition.Type, c, t, info.Type, remedy)
		delete(t.columns, slot)
		return
	}
	// Only a table's own columns declare whether they allow NULL.
	declared := !t.info.View && c.Name != "" && c.Path == ""
	if f.Definition.Type.NonNull && info.Nullable && declared && !f.Hidden && !slices.Contains(t.typ.Key, slot) {
		t.Warnings.add(at, "%s is non-null, and %q of %s allows NULL, which would fail its row; remove the !", f.Path(), c, t)
	}
	if f.Scalar.Depth > 0 && f.Scalar.Depth < info.Dimensions {
		t.Warnings.add(at, "%s is %s, and %q of %s is declared with %d dimensions, which would fail the field; make it %s",
			f.Path(), f.Definition.Type, c, t, info.Dimensions, model.ListOf(f.Scalar.Name, info))
	}
	if f.Scalar.Format == model.Enum {
		t.checkLabels(f, info.Enum)
	}
}

// checkLabels only warns of a label that the enum lacks, so that a migration which adds one stops no server from starting.
// An enum that has none of the labels is a mistake in the schema.
func (t *tableFacts) checkLabels(f *model.Field, labels []string) {
	unknown := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return f.Scalar.Names[label] != "" })
	problems := &t.Warnings
	if len(unknown) == len(labels) {
		problems = &t.Errors
	}
	for _, label := range unknown {
		problems.add(f.Definition.Position, "%q of %s can be %q, which would fail %s, since no value of %s is stored as that; add one, with @stored(as: %[3]q)",
			f.Column(), t, label, f.Path(), f.Scalar.Name)
	}
}

func (t *tableFacts) checkKey(ctx context.Context) {
	remedy := "name the columns that identify a row with @rows(keyColumns: […])"
	if key := t.info.PrimaryKey; len(key) > 0 {
		remedy = `give its key with @rows(keyColumns: ["` + strings.Join(key, `", "`) + `"])`
	}
	for _, slot := range t.typ.Key {
		// A column that a field reads has been described, or reported.
		if !slices.ContainsFunc(t.typ.Fields, func(f *model.Field) bool { return f.Role == model.Column && f.Slots[0] == slot }) {
			t.describe(ctx, slot, t.table.Position, remedy)
		}
	}
	switch key := t.typ.ColumnsAt(t.typ.Key); {
	case !t.has(key...) || t.info.View:
	case len(key) == 1 && t.isRowID(t.typ.Key[0]):
		t.Warnings.add(t.table.Position, "the key of %s is its rowid, which VACUUM may renumber, so that global IDs and cursors "+
			"then point at other rows; give the table an INTEGER PRIMARY KEY, and use that", t)
	case !t.unique(t.typ.Key):
		t.Warnings.add(t.table.Position, "no unique index of %s makes %q a key, and rows that share one would fail a page; add one, or %s", t, key, remedy)
	case slices.ContainsFunc(t.typ.Key, func(slot int) bool { return t.columns[slot].Nullable }):
		t.Warnings.add(t.table.Position, "the key %q of %s allows NULL, which identifies no row; make it NOT NULL, or %s", key, t, remedy)
	}
}

// isRowID reports whether a slot is the number that SQLite gives the rows of a table that has a key of its own.
func (t *tableFacts) isRowID(slot int) bool {
	name := t.columns[slot].Name
	return name == "rowid" && !slices.ContainsFunc(t.info.Columns, func(c connection.ColumnInfo) bool { return c.Name == name })
}

// unique reports whether an index keeps two rows from agreeing in these slots.
func (t *tableFacts) unique(slots []int) bool {
	outside := func(k connection.Key) bool {
		return !slices.ContainsFunc(slots, func(slot int) bool { return k.Column.Name != "" && t.columns[slot].Name == k.Column.Name })
	}
	return slices.ContainsFunc(t.info.Indexes, func(i connection.Index) bool { return i.Unique && !slices.ContainsFunc(i.Keys, outside) })
}

// has reports whether a query of these columns can be tried: the table is sound, and none of them is a column of the
// type that has been reported as wrong.
func (t *tableFacts) has(columns ...connection.Column) bool {
	isWrong := func(c connection.Column) bool {
		slot := slices.Index(t.typ.Columns, c)
		_, found := t.columns[slot]
		return slot >= 0 && !found
	}
	return t.source != nil && (t.describer == nil || !slices.ContainsFunc(columns, isWrong))
}
