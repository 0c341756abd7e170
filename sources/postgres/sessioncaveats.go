package postgres

import (
	"context"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// sessionCaveats replaces those of [caveatsByKey] that are about row security.
var sessionCaveats = map[string]connection.Caveat{
	"no policy": {Message: "has row security and no policy for any role of the session, so it reads as empty; add a policy"},
	"unindexed": {Message: "has row security, under which PostgreSQL does not seek by numeric, an enum or most expressions, so deep pages scan; sort by another field"},
	"bypassed":  {Message: "has row security, which no role of the session is held to, so every caller sees every row; set a role that neither owns the table nor has BYPASSRLS", Unrestricted: true},
	"view":      {Message: "is a view that reads a table with row security as the view's owner, so policies may hide nothing; make it a plain view WITH (security_invoker), or use @restrict", Unrestricted: true},
	"immutable": {Message: "has a policy whose function is IMMUTABLE and reads a setting, so a kept plan may show one caller's rows to the next; declare the function STABLE"},
	"forbidden": {Message: "may not be read by any role of the session", Omitted: true},
}

// Caveats implements [connection.Reviewer]. It weighs what each of the callers' roles finds.
func (e sessionEngine) Caveats(ctx context.Context, tables []string) ([]connection.Caveat, error) {
	roles, err := e.callers.loadRoles(ctx)
	if err != nil {
		return nil, err
	}
	var all []finding
	// byRole has, for each table, the keys that each role which may read it has found.
	byRole := map[string][][]string{}
	for _, r := range roles {
		findings, err := e.as(r).findings(ctx)
		if err != nil {
			return nil, err
		}
		keys := map[string][]string{}
		for _, f := range findings {
			keys[f.qualified] = append(keys[f.qualified], f.key)
		}
		for table, found := range keys {
			if slices.Contains(found, "readable") {
				byRole[table] = append(byRole[table], found)
			}
		}
		all = append(all, findings...)
	}

	var caveats []connection.Caveat
	reported := map[[2]string]bool{}
	for _, f := range all {
		caveat, known := sessionCaveats[f.key]
		if !known {
			caveat, known = caveatsByKey[f.key]
		}
		if id := [2]string{f.qualified, f.key}; known && !reported[id] && holdsForRoles(f.key, byRole[f.qualified]) {
			reported[id] = true
			caveats = f.appendCaveats(caveats, caveat, tables)
		}
	}
	return caveats, nil
}

// holdsForRoles reports whether what one role found is worth a warning, given the keys that each reader of the
// table found. It is usual for some roles to have no policy, and for one to pass over them all.
func holdsForRoles(key string, readers [][]string) bool {
	count := func(key string) (n int) {
		for _, found := range readers {
			if slices.Contains(found, key) {
				n++
			}
		}
		return n
	}
	switch key {
	case "policy":
		return false
	case "forbidden":
		return len(readers) == 0
	case "bypassed":
		return len(readers) > 0 && count("bypassed") == len(readers)
	case "no policy":
		return count("no policy") > 0 && count("no policy")+count("bypassed") == len(readers)
	case "unindexed":
		return count("policy") > 0
	}
	return true
}
