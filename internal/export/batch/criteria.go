package batch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Criteria spells, by name, each thing that decides the result of a run. The spellings are part of the
// checkpoint format.
type Criteria map[string]string

// ErrNoResume is wrapped by the errors that only starting again can get past.
var ErrNoResume = errors.New("cannot resume")

func (p *Plan) criteria(sort *model.Sort, page bind.Page) Criteria {
	c := Criteria{
		"connection": p.Field.Path(), "order": spellOrder(sort, page.Descending), "fields": strings.Join(p.Fields, ","),
		"filter": spellCriteria(page.Request.Filter), "claims": spellCriteria(slices.Concat(page.Request.Viewer, page.Shown)),
		"where": p.Field.Connection.Where.String(), "pin": p.Field.Connection.Pin,
	}
	if p.Unrestricted {
		c["claims"] = "unrestricted"
	}
	for name := range p.sources {
		c["session of "+name] = p.identity.Key(name)
	}
	for i, m := range p.Field.Target.Members {
		t := m.Type
		var tables, columns []string
		for _, table := range t.Tables {
			tables = append(tables, strings.TrimSuffix(strings.TrimSuffix(table.Source+"."+table.Name+"@"+table.Shard, "@")+" where "+table.Where, " where "))
		}
		used := func(f *model.Field) bool {
			return slices.Contains(p.slots[i], f.Slots[0]) ||
				slices.ContainsFunc(sort.Keys, func(k model.SortKey) bool { return k.Field == f.Name }) ||
				slices.ContainsFunc(page.Request.Filter, func(c connection.Criterion) bool { return strings.HasPrefix(c.Name, f.Name+" ") })
		}
		for _, f := range t.Fields {
			if f.Role == model.Column && used(f) {
				columns = append(columns, fmt.Sprintf("%s: %s = %s", f.Name, f.Definition.Type, f.Column()))
			}
		}
		c["tables of "+t.Name], c["columns of "+t.Name] = sorted(tables), sorted(columns)
		c["key of "+t.Name] = fmt.Sprint(t.ColumnsAt(t.Key))
		if r := t.Restrict; r != nil && !p.Unrestricted {
			c["restriction of "+t.Name] = strings.Join(r.SQL, "?")
			if r.Field != nil {
				c["restriction of "+t.Name] = spellSteps(r.Steps) + r.Field.Column().String()
			}
		}
	}
	maps.DeleteFunc(c, func(_, text string) bool { return text == "" })
	return c
}

func spellSteps(steps []*model.Field) (spelled string) {
	for _, step := range steps {
		spelled += step.Name + "."
	}
	return spelled
}

func sorted(texts []string) string {
	slices.Sort(texts)
	return strings.Join(slices.Compact(texts), ", ")
}

func spellOrder(sort *model.Sort, descending bool) string {
	words := map[connection.Direction]string{
		{}: "ASC", {NullsFirst: true}: "ASC NULLS FIRST",
		{Descending: true, NullsFirst: true}: "DESC", {Descending: true}: "DESC NULLS LAST",
	}
	keys := sort.Keys
	if len(keys) == 0 {
		keys = []model.SortKey{{Field: "key"}}
	}
	var spelled []string
	for _, key := range keys {
		if descending {
			key.Direction = key.Reversed()
		}
		spelled = append(spelled, key.Field+" "+words[key.Direction])
	}
	return strings.Join(spelled, ", ")
}

func spellCriteria(criteria []connection.Criterion) string {
	var spelled []string
	for _, c := range criteria {
		var values []string
		for _, v := range c.Values {
			text := v.String()
			if v.Kind() == connection.Text {
				text = strconv.Quote(text)
			}
			values = append(values, text)
		}
		spelled = append(spelled, c.Name+" ["+sorted(values)+"]")
	}
	return sorted(spelled)
}

// Matches fails, saying what changed, unless a checkpoint is from a run with the plan's criteria.
func (p *Plan) Matches(h *Header) error {
	if h.Version != formatVersion {
		return fmt.Errorf("%w: the checkpoint has format %d, and this riffle reads format %d", ErrNoResume, h.Version, formatVersion)
	}
	all := maps.Clone(p.Criteria)
	maps.Copy(all, h.Criteria)
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if was, now := h.Criteria[name], p.Criteria[name]; was != now {
			changes = append(changes, fmt.Sprintf("  %s: was %s; is now %s", name, cmp.Or(was, "none"), cmp.Or(now, "none")))
		}
	}
	if len(changes) > 0 {
		return fmt.Errorf("%w: the checkpoint is from an export with other criteria\n%s", ErrNoResume, strings.Join(changes, "\n"))
	}
	return nil
}

// Resumes fails unless the plan can carry on from a checkpoint.
func (p *Plan) Resumes(h *Header, at Progress) error {
	if err := p.Matches(h); err != nil {
		return err
	}
	if p.Snapshot && !h.Snapshot || h.Snapshot && !at.Finished {
		return fmt.Errorf("%w: a snapshot ends with its process, so an export with --snapshot runs from start to end at once", ErrNoResume)
	}
	return nil
}
