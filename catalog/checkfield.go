package catalog

import (
	"cmp"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// checkField checks a relation, a find or a connection, and queues the trials of its indexes.
func (k *checker) checkField(f *model.Field) {
	var tables, readable []*tableFacts
	for _, m := range f.Target.Members {
		for _, table := range m.Type.Tables {
			facts := k.tables[tableID{m.Type, table}]
			tables = append(tables, facts)
			if facts.has() && k.checkSource(f, facts) {
				k.checkMatch(f, m, facts)
				readable = append(readable, facts)
			}
		}
	}
	if f.Connection == nil {
		k.checkOverlap(f, tables)
		k.queueLookup(f, readable)
		return
	}
	k.checkLimits(f)
	for _, sort := range f.Connection.Sorts {
		k.checkOrder(f, sort, tables)
	}
	k.checkPin(f, tables)
	k.checkMembers(f)
	k.queuePages(f, readable)
}

// noteBytes records what only the source knows: that a String is the base64 of bytes, in each of its tables.
func (k *checker) noteBytes(f *model.Field) {
	for _, table := range f.Owner.Tables {
		if k.tables[tableID{f.Owner, table}].columns[f.Slots[0]].Kind != connection.Bytes {
			return
		}
	}
	f.Bytes.Store(len(f.Owner.Tables) > 0)
}

// checkOverlap warns of a field that gives one row of several types by a value that more than one of them may have:
// with a post 7 and a photo 7, target_id = 7 is always the same one of them.
func (k *checker) checkOverlap(f *model.Field, tables []*tableFacts) {
	// A relation from the owner's key finds rows that refer to the owner, and any of those is right.
	if f.Role == model.Relation && slices.Equal(f.Slots, f.Owner.Key) {
		return
	}
	if f.Role == model.List || f.Target.TypeFrom != nil {
		return
	}
	var overlapping []string
	for _, m := range f.Target.Members {
		isUUID := func(slot int) bool {
			stored := func(t *tableFacts) bool { return t.typ == m.Type && t.columns[slot].Kind == connection.UUID }
			return m.Type.Columns[slot].Kind == connection.UUID || slices.ContainsFunc(tables, stored)
		}
		if !slices.ContainsFunc(m.Match, isUUID) {
			overlapping = append(overlapping, m.Type.Name)
		}
	}
	remedy := "give each type a field of its own"
	if f.Role == model.Relation {
		remedy = "say which with @relation(typeFrom)"
	}
	if len(overlapping) > 1 {
		k.Warnings.add(f.Definition.Position, "%s gives one %s, and always the same type where more than one has a row with that value; "+
			"unless their values never overlap, %s", f.Path(), either(overlapping), remedy)
	}
}

// checkLimits warns of a page that the connection offers and the cost limit refuses. Skipped rows count as read.
func (k *checker) checkLimits(f *model.Field) {
	limits, at := f.Connection.Limits, f.Definition.Position
	switch {
	case k.MaxCost == 0:
	case limits.MaxSize > k.MaxCost:
		k.Warnings.add(at, "%s has maxSize %d, and a query that reads over %d rows is refused; lower maxSize, or raise --max-cost",
			f.Path(), limits.MaxSize, k.MaxCost)
	case limits.MaxSkip+limits.MaxSize > k.MaxCost:
		k.Warnings.add(at, "%s has maxSkip %d, and a query that reads or skips over %d rows is refused; lower maxSkip to %d, or raise --max-cost",
			f.Path(), limits.MaxSkip, k.MaxCost, k.MaxCost-limits.MaxSize)
	}
}

// checkSource reports whether the table's source can do what the field asks of it.
func (k *checker) checkSource(f *model.Field, t *tableFacts) bool {
	at, through := f.Definition.Position, f.Target.Through
	if f.Connection != nil && f.Connection.Where != nil {
		if _, works := k.triedSQL(t, at, f.Connection.Where); !works {
			return false
		}
	}
	if through == nil {
		return true
	}
	if t.describer == nil && !t.runsSQL() {
		k.Errors.add(at, "%s needs a join for its through, and the source %q is a service; relate to the link type, and go on from there with via", f.Path(), t.table.Source)
		return false
	}
	if f.Connection != nil && len(f.Connection.EdgeFields) > 0 && !t.canRead(f.Connection.EdgeFields[0].Column) {
		k.Errors.add(at, "the source %q cannot read the link's fields for the edges of %s; remove them, or page over %s itself", t.table.Source, f.Path(), through.Type.Name)
		return false
	}
	link, slots := k.matched(f, t), slices.Concat(through.Match, through.To)
	pair := through.Type.ColumnsAt(slots)
	if link.has(pair...) && link.info != nil && !link.info.View && !link.unique(slots) {
		k.Errors.add(at, "%s can hold a pair twice, so %s would list a row twice; give it a unique index on %q", link, f.Path(), pair)
	}
	return link.has(pair...)
}

// matched returns the table whose columns equal the parent's: the target's own, or its link table.
func (k *checker) matched(f *model.Field, t *tableFacts) *tableFacts {
	through := f.Target.Through
	if through == nil {
		return t
	}
	link, _ := through.Beside(t.table)
	return k.tables[tableID{through.Type, link}]
}

// checkMatch compares the two sides of a relation again, now that the kinds of keys are known.
func (k *checker) checkMatch(f *model.Field, m model.Member, t *tableFacts) {
	far, slots := k.matched(f, t), m.Match
	if f.Target.Through != nil {
		slots = f.Target.Through.Match
	}
	for _, table := range f.Owner.Tables {
		near := k.tables[tableID{f.Owner, table}]
		for i := range min(len(f.Slots), len(slots)) {
			a, b := near.columns[f.Slots[i]], far.columns[slots[i]]
			k.checkPadding(f, near, far, a, b)
			if !matchable(a.Kind, b.Kind) {
				k.Errors.add(f.Definition.Position, "%s matches %q of %s, which is %s, with %q of %s, which is %s; relate columns of one type",
					f.Path(), a.Name, near, a.Type, b.Name, far, b.Type)
			}
		}
	}
}

// checkOrder refuses the keys that a database cannot sort, and in a merge those that Go would order differently.
func (k *checker) checkOrder(f *model.Field, sort *model.Sort, tables []*tableFacts) {
	kinds := map[int]connection.Kind{}
	for _, t := range tables {
		q, slots := f.Query(model.Member{Type: t.typ}, t.table, sort, false)
		// Go compares the row's key, which ends the order, only among the unlabelled shards of one type, and in a
		// partial walk with the place where a source fell behind.
		twins := slices.ContainsFunc(tables, func(o *tableFacts) bool { return o != t && o.typ == t.typ && o.table.Shard == t.table.Shard })
		for i, slot := range slots {
			column := q.Order[i].Column
			info, sound := t.columns[slot], t.has(column)
			if i < len(sort.Keys) && sort.Keys[i].Derived[t.typ] != nil {
				info, sound = k.describeKey(t, sort, sort.Keys[i].Derived[t.typ])
			}
			info.Kind = cmp.Or(info.Kind, column.Kind)
			merged := len(tables) > 1 && (i < len(sort.Keys) || twins || f.Connection.Partial)
			switch first, seen := kinds[i]; {
			case info.Unordered:
				k.Errors.add(sort.Position, "%q of %s is %s, which cannot be sorted; sort by another field", column, t, info.Type)
			case merged && info.Collation != "":
				k.Errors.add(sort.Position, "%s merges tables, and Riffle cannot order %q of %s by its collation: %s",
					f.Path(), column, t, info.Collation)
			case i >= len(sort.Keys) || !sound:
			case seen && !first.ComparesWith(info.Kind):
				k.Errors.add(sort.Position, "%s merges %q of %s, which holds %s, with a column that holds %s; give them one type",
					f.Path(), column, t, info.Kind, first)
			default:
				kinds[i] = info.Kind
			}
		}
	}
}

// describeKey describes a sort key that is SQL, or a field of a link or a related row. It returns false for one that has been
// reported as wrong, or that cannot be checked.
func (k *checker) describeKey(t *tableFacts, sort *model.Sort, key *model.Derived) (connection.ColumnInfo, bool) {
	if key.SQL != nil {
		return k.triedSQL(t, sort.Position, key.SQL)
	}
	if key.OfLink {
		through := model.Through{Type: key.Field.Owner}
		link, _ := through.Beside(t.table)
		t = k.tables[tableID{through.Type, link}]
	}
	for _, step := range key.Steps {
		tables := k.tablesOf(step.Target)
		near := t.table
		t = tables[slices.IndexFunc(tables, func(far *tableFacts) bool { return near.Reaches(far.table) })]
	}
	return t.columns[key.Field.Slots[0]], t.has(key.Field.Column())
}

func (k *checker) checkPin(f *model.Field, tables []*tableFacts) {
	for _, t := range tables {
		if pin := t.typ.Field(f.Connection.Pin); pin != nil && pin.Column().SQL == "" && t.columns[pin.Slots[0]].Nullable && !t.info.View {
			k.Errors.add(f.Definition.Position, "%s pins %q of %s, which allows NULL, and a walk would lose those rows; pin a NOT NULL column",
				f.Path(), pin.Column(), t)
		}
	}
}

// checkMembers warns of a non-null relation to another source: if that source is down, it fails even a partial page.
func (k *checker) checkMembers(f *model.Field) {
	if !f.Connection.Partial {
		return
	}
	for _, m := range f.Target.Members {
		for _, field := range m.Type.Fields {
			if field.Target != nil && field.Definition.Type.NonNull && !field.Hidden && crossesSources(field) {
				k.Warnings.add(field.Definition.Position, "%s is non-null and reads another source, so it can fail a partial page of %s; remove the !", field.Path(), f.Path())
			}
		}
	}
}

func crossesSources(f *model.Field) bool {
	for _, m := range f.Target.Members {
		for _, far := range m.Type.Tables {
			apart := func(near model.Table) bool {
				return near.Source != far.Source && near.Reaches(far)
			}
			if slices.ContainsFunc(f.Owner.Tables, apart) {
				return true
			}
		}
	}
	return false
}
