package documents

import (
	"slices"
	"sort"

	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/validator/core"
	"github.com/vektah/gqlparser/v2/validator/rules"
)

// A suggestion compares a token with every name that could stand there, so long tokens get none.
const maxSuggested = 64

var (
	helpfulRules = specifiedRules(nil)
	terseRules   = specifiedRules(map[string]core.Rule{
		rules.FieldsOnCorrectTypeRule.Name: rules.FieldsOnCorrectTypeRuleWithoutSuggestions,
		rules.KnownArgumentNamesRule.Name:  rules.KnownArgumentNamesRuleWithoutSuggestions,
		rules.KnownTypeNamesRule.Name:      rules.KnownTypeNamesRuleWithoutSuggestions,
		rules.ScalarLeafsRule.Name:         rules.ScalarLeafsRuleWithoutSuggestions,
		rules.ValuesOfCorrectTypeRule.Name: rules.ValuesOfCorrectTypeRuleWithoutSuggestions,
	})
)

// specifiedRules returns gqlparser's rules in a fixed order, less the one that merge replaces.
func specifiedRules(substitutes map[string]core.Rule) []core.Rule {
	var list []core.Rule
	for name, run := range rules.NewDefaultRules().GetInner() {
		if substitute, ok := substitutes[name]; ok {
			run = substitute.RuleFunc
		}
		if name != rules.OverlappingFieldsCanBeMergedRule.Name {
			list = append(list, core.Rule{Name: name, RuleFunc: run})
		}
	}
	sort.Sort(core.NameSorter(list))
	return list
}

// enough stops gqlparser's walk, which has no other way to be stopped.
type enough struct{}

// validate runs the rules until they have found max-errors errors.
func (s *Store) validate(doc *ast.QueryDocument, scanned scanResult) (errs gqlerror.List) {
	chosen := helpfulRules
	// Without introspection, suggestions would give the schema away.
	if s.introspection == nil || scanned.longest > maxSuggested {
		chosen = terseRules
	}
	found := 0
	report := func(options ...core.ErrorOption) {
		err := &gqlerror.Error{}
		for _, option := range options {
			option(err)
		}
		// A fragment is walked more than once, and its mistakes are found each time.
		err = coded(err, errcode.ValidationFailed)
		if !slices.ContainsFunc(errs, func(e *gqlerror.Error) bool {
			return e.Message == err.Message && slices.Equal(e.Locations, err.Locations)
		}) {
			errs = append(errs, err)
		}
		found++
		if found >= s.limits.MaxErrors {
			panic(enough{})
		}
	}
	defer func() {
		if r := recover(); r != nil && r != (enough{}) {
			panic(r)
		}
	}()
	events := &core.Events{}
	for _, rule := range chosen {
		rule.RuleFunc(events, report)
	}
	core.Walk(s.schema, doc, events)
	return errs
}

// dropDefer removes @defer, which gqlparser adds to every schema. A server may ignore it, and must
// if it sends one reply: gqlgen's executor would keep the deferred fields for a second one.
func dropDefer(doc *ast.QueryDocument) {
	isDefer := func(d *ast.Directive) bool { return d.Name == "defer" }
	var visit func(ast.SelectionSet)
	visit = func(set ast.SelectionSet) {
		for _, selection := range set {
			switch s := selection.(type) {
			case *ast.Field:
				visit(s.SelectionSet)
			case *ast.InlineFragment:
				s.Directives = slices.DeleteFunc(s.Directives, isDefer)
				visit(s.SelectionSet)
			case *ast.FragmentSpread:
				s.Directives = slices.DeleteFunc(s.Directives, isDefer)
			}
		}
	}
	for _, op := range doc.Operations {
		visit(op.SelectionSet)
	}
	for _, fragment := range doc.Fragments {
		visit(fragment.SelectionSet)
	}
}
