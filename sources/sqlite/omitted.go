package sqlite

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

const allTablesSQL = `SELECT t.schema, t.name, t.type, coalesce(s.sql, '') FROM pragma_table_list t
LEFT JOIN sqlite_schema s ON t.schema = 'main' AND t.type = 'virtual' AND s.type = 'table' AND s.name = t.name
WHERE t.schema <> 'temp' AND t.name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY 1, 2`

// SQLite marks a shadow table only if it has the module of its virtual table, and this build lacks FTS3, FTS4 and sqlite-vec.
var (
	missingModule = regexp.MustCompile(`(?is)\bUSING\s+["'\x60]?(fts[34]|vec0)\b`)
	shadowSuffix  = regexp.MustCompile(`^_(content|segments|segdir|docsize|stat|info|chunks|rowids|auxiliary|(vector_chunks|metadatachunks|metadatatext)\d+)$`)
	// With this option, a full-text table has no content table of its own.
	externalContent = regexp.MustCompile(`(?i)[(,]\s*content\s*=`)
)

// omitted returns a caveat for each shadow table, and for each view or virtual table that cannot be described.
// The tables in described are known to be readable.
func (e engine) omitted(ctx context.Context, described []string) ([]connection.Caveat, error) {
	rows, err := sqlsource.All(ctx, e, allTablesSQL)
	if err != nil {
		return nil, err
	}
	unmarked := map[string]string{} // the definitions of virtual tables whose shadows SQLite does not mark
	for _, row := range rows {
		if definition := row[3].String(); missingModule.MatchString(definition) {
			unmarked[row[1].String()] = definition
		}
	}
	var caveats []connection.Caveat
	for _, row := range rows {
		name, kind := qualified(row[0].String(), row[1].String()), row[2].String()
		switch {
		case kind == "shadow" || kind == "table" && isShadow(name, unmarked):
			caveats = append(caveats, connection.Caveat{Table: name, Omitted: true, Message: "holds the inner data of a virtual table"})
		case kind != "table" && !slices.Contains(described, name):
			_, err := e.Describe(ctx, name)
			if errors.Is(err, sqlsource.ErrStale) {
				caveats = append(caveats, connection.Caveat{Table: name, Omitted: true, Message: "cannot be read: " + err.Error()})
			} else if err != nil {
				return nil, err
			}
		}
	}
	return caveats, nil
}

// isShadow reports whether a table is named as a part of one of the virtual tables, as docs_segdir is of docs.
func isShadow(name string, definitions map[string]string) bool {
	for owner, definition := range definitions {
		suffix, ok := strings.CutPrefix(name, owner)
		if ok && shadowSuffix.MatchString(suffix) {
			return suffix != "_content" || !externalContent.MatchString(definition)
		}
	}
	return false
}
