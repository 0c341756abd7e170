package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/riffle-graphql/riffle/catalog"
)

// Without --all, these keep a report to two screens, errors aside.
const (
	maxRows     = 20
	maxWarnings = 12
	maxAlike    = 3
)

// printReport ends with the errors and the counts, which are what stays on the screen.
func printReport(out io.Writer, report *catalog.Report, all bool) error {
	var text strings.Builder
	rows := report.Verdicts
	if !all {
		rows = rowsThatFit(rows)
	}
	if err := printTable(&text, rows); err != nil {
		return err
	}
	if len(rows) < len(report.Verdicts) {
		fmt.Fprintf(&text, "%s; --all lists them\n\n", summary(report.Verdicts))
	}
	printTriggers(&text, report.Triggers)
	if all || len(report.Warnings) <= maxWarnings {
		printProblems(&text, "warning", report.Warnings)
	} else {
		printGroups(&text, byKind(report.Warnings))
	}
	printProblems(&text, "error", report.Errors)
	fmt.Fprintf(&text, "%s, %s\n", counted(len(report.Errors), "error"), counted(len(report.Warnings), "warning"))
	_, err := io.WriteString(out, text.String())
	return err
}

// rowsThatFit returns all of the verdicts, or else those with something to mend, or else none.
func rowsThatFit(verdicts []catalog.Verdict) []catalog.Verdict {
	if len(verdicts) <= maxRows {
		return verdicts
	}
	toMend := slices.DeleteFunc(slices.Clone(verdicts), func(v catalog.Verdict) bool {
		return v.Status == catalog.Indexed || v.Status == catalog.Service
	})
	if len(toMend) <= maxRows {
		return toMend
	}
	return nil
}

func printTable(out io.Writer, verdicts []catalog.Verdict) error {
	if len(verdicts) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CONNECTION\tORDER\tTABLE\tSTATUS\tINDEX OR REMEDY")
	for _, v := range verdicts {
		if v.Filter != "" {
			v.Order, v.Status = v.Order+", filtered by "+v.Filter, "note"
		}
		fmt.Fprintf(table, "%s\t%s\t%s.%s\t%s\t%s\n", v.Connection, v.Order, v.Source, v.Table, v.Status, cmp.Or(v.Remedy, v.Index, "-"))
	}
	fmt.Fprintln(table)
	return table.Flush()
}

// summary counts verdicts: "40 orders: 38 indexed, 2 scan; 5 filters that no index serves".
func summary(verdicts []catalog.Verdict) string {
	byStatus, filters := map[catalog.Status]int{}, 0
	for _, v := range verdicts {
		if v.Filter == "" {
			byStatus[v.Status]++
		} else {
			filters++
		}
	}
	var counts []string
	for _, status := range []catalog.Status{catalog.Indexed, catalog.Prefix, catalog.Scan, catalog.Missing, catalog.Service, catalog.Unknown} {
		if n := byStatus[status]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, status))
		}
	}
	text := counted(len(verdicts)-filters, "order") + ": " + strings.Join(counts, ", ")
	if filters > 0 {
		text += "; " + counted(filters, "filter") + " that no index serves"
	}
	return text
}

// printTriggers prints a line for each state that some tables' triggers are in.
func printTriggers(out io.Writer, triggers []catalog.Triggers) {
	tables := map[string][]string{}
	for _, t := range triggers {
		tables[t.Status] = append(tables[t.Status], t.Source+"."+t.Table)
	}
	for _, status := range slices.Sorted(maps.Keys(tables)) {
		fmt.Fprintf(out, "change log, %s: %s\n", status, strings.Join(tables[status], ", "))
	}
	if len(tables) > 0 {
		fmt.Fprintln(out)
	}
}

func printProblems(out io.Writer, label string, problems catalog.Problems) {
	for _, p := range problems {
		fmt.Fprintf(out, "%s: %s\n", label, p)
	}
}

// printGroups prints the first warnings of each kind, so that a rare one is not lost among hundreds of another.
func printGroups(out io.Writer, groups []catalog.Problems) {
	share := min(max(maxWarnings/len(groups), 1), maxAlike)
	for _, group := range groups {
		shown := min(share, len(group))
		printProblems(out, "warning", group[:shown])
		if shown < len(group) {
			fmt.Fprintf(out, "  and %d more of that kind; --all lists them\n", len(group)-shown)
		}
	}
}

// byKind groups like problems, in the order in which each kind first comes.
func byKind(problems catalog.Problems) []catalog.Problems {
	var groups []catalog.Problems
	for _, p := range problems {
		i := slices.IndexFunc(groups, func(group catalog.Problems) bool { return group[0].Kind == p.Kind })
		if i < 0 {
			groups = append(groups, catalog.Problems{p})
		} else {
			groups[i] = append(groups[i], p)
		}
	}
	return groups
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
