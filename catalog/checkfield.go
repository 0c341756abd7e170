package catalog

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// checkField checks a relation, a find or a connection, and queues the trials of its indexes.
func (k *checker) checkField(f *model.Field) {
	var tables []*tableFacts
	for _, m := range f.Target.Members {
		for _, table := range m.Type.Tables {
			facts := k.tables[tableID{m.Type, table}]
			tables = append(tables, facts)
			if facts.has() && k.checkSource(f, facts) {
				k.checkMatch(f, m, facts)
				k.queue(f, m, facts)
			}
		}
	}
	if f.Connection == nil {
		k.checkOverlap(f, tables)
		return
	}
	k.checkCost(f)
	for _, sort := range f.Connection.Sorts {
		k.checkOrder(f, sort, tables)
	}
	k.checkFilters(f, tables)
	k.checkMembers(f)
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
	// Rows that point back at the owner are all its own. Only a pointer to them is ambiguous.
	if f.Role == model.Relation && slices.Equal(f.Slots, f.Owner.Key) {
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
	if len(overlapping) > 1 {
		k.Warnings.add(f.Definition.Position, "%s gives one %s, and always the same type where more than one has a row with that value; "+
			"unless their values never overlap, give each type a field of its own", f.Path(), either(overlapping))
	}
}

// checkCost warns of a page that the connection offers and the cost limit refuses. Skipped rows count as read.
func (k *checker) checkCost(f *model.Field) {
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
	if t.describer == nil && (through != nil || f.Connection != nil && f.Connection.Where != nil) {
		k.Errors.add(at, "%s needs SQL for its where or through, and the source %q is a service; remove that", f.Path(), t.table.Source)
		return false
	}
	if through == nil {
		return true
	}
	link, slots := k.matched(f, t), slices.Concat(through.Match, through.To)
	pair := through.Type.ColumnsAt(slots)
	if link.has(pair...) && !link.info.View && !link.unique(slots) {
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
		// A row's key is compared in Go only with those of its own type, or with a lagging source's place.
		twins := slices.ContainsFunc(tables, func(o *tableFacts) bool { return o != t && o.typ == t.typ && o.table.Shard == t.table.Shard })
		for i, slot := range slots {
			info, known := t.columns[slot]
			if !known {
				info.Kind = q.Order[i].Column.Kind
			}
			column, merged := q.Order[i].Column, len(tables) > 1 && (i < len(sort.Keys) || twins || f.Connection.Partial)
			switch first, seen := kinds[i]; {
			case info.Unordered:
				k.Errors.add(sort.Position, "%q of %s is %s, which cannot be sorted; sort by another field", column, t, info.Type)
			case merged && info.Collation != "":
				k.Errors.add(sort.Position, "%s merges tables, and Riffle cannot order %q of %s by its collation: %s",
					f.Path(), column, t, info.Collation)
			case i >= len(sort.Keys) || !t.has(column):
			case seen && !first.ComparesWith(info.Kind):
				k.Errors.add(sort.Position, "%s merges %q of %s, which holds %s, with a column that holds %s; give them one type",
					f.Path(), column, t, info.Kind, first)
			default:
				kinds[i] = info.Kind
			}
		}
	}
}

func (k *checker) checkFilters(f *model.Field, tables []*tableFacts) {
	for _, t := range tables {
		for _, filter := range f.Connection.Filters {
			field := t.typ.Field(filter.Field)
			if field == nil || field.Role != model.Column {
				continue
			}
			switch info, known := t.columns[field.Slots[0]]; {
			case info.Unordered && filter.Op != connection.IsNull && filter.Op != connection.Prefix && filter.Op != connection.Contains:
				k.Errors.add(filter.Position, "%q of %s is %s, which cannot be compared; filter on another field", field.Column(), t, info.Type)
			case known && filter.Op == connection.Prefix && info.Kind != connection.Text:
				k.Errors.add(filter.Position, "PREFIX tests text, and %q of %s is %s; use another op", field.Column(), t, info.Type)
			}
		}
		if pin := t.typ.Field(f.Connection.Pin); pin != nil && pin.Column().SQL == "" && t.columns[pin.Slots[0]].Nullable && !t.info.View {
			k.Errors.add(f.Definition.Position, "%s pins %q of %s, which allows NULL, and a walk would lose those rows; pin a NOT NULL column",
				f.Path(), pin.Column(), t)
		}
	}
}

// checkMembers warns of what makes a partial page fail after all.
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
