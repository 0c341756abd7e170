// Package compat pins what is promised to users: the exported Go API, the flags, and the public schemas of
// the demo and the examples.
package compat

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/riffle-graphql/riffle/internal/cli"
)

var update = flag.Bool("update", false, "pin what is new in testdata")

// pinned returns a file of testdata. With -update, it first rewrites it.
func pinned(t *testing.T, name string, rewrite func(old string) string) string {
	t.Helper()
	path := "testdata/" + name
	text, err := os.ReadFile(path)
	if *update {
		text = []byte(rewrite(string(text)))
		err = os.WriteFile(path, text, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// promised compares lines with those of a file, to which -update only adds: a release may not drop any.
func promised(t *testing.T, name string, lines []string) {
	t.Helper()
	slices.Sort(lines)
	want := pinned(t, name, func(old string) string {
		all := slices.AppendSeq(slices.Clone(lines), strings.Lines(old))
		slices.Sort(all)
		return strings.Join(slices.Compact(all), "")
	})
	if diff := cmp.Diff(slices.Collect(strings.Lines(want)), lines); diff != "" {
		t.Errorf("restore what is gone (-), and pin what is new (+) with -update:\n%s", diff)
	}
}

func riffle(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if status := cli.Run(t.Context(), append([]string{"riffle"}, args...), &out, &out); status != 0 {
		t.Fatalf("riffle %s exited with %d:\n%s", strings.Join(args, " "), status, &out)
	}
	return out.String()
}

func TestCommandsAndFlags(t *testing.T) {
	_, commands, _ := strings.Cut(riffle(t, "--help"), "COMMANDS:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	flags := regexp.MustCompile(`(?m)^ +(--[\w-]+)( [A-Z])?`)
	var lines []string
	for line := range strings.Lines(commands) {
		command := strings.Fields(line)[0]
		if command == "help," {
			continue
		}
		for _, match := range flags.FindAllStringSubmatch(riffle(t, command, "--help"), -1) {
			if match[2] != "" {
				match[1] += " VALUE"
			}
			lines = append(lines, command+" "+match[1]+"\n")
		}
	}
	promised(t, "flags.txt", lines)
}

// examples/gqlgen is a module of its own, and pins its schema itself.
func TestPublicSchemas(t *testing.T) {
	for name, args := range map[string][]string{
		"demo":     {"schema", "--application", "--schema", "../../../schema"},
		"services": {"schema", "--schema", "../../../examples/services/schema.graphqls"},
		"social":   {"schema", "--schema", "../../../examples/social/schema.graphqls", "--schema", "../../../examples/social/sqlite"},
	} {
		got := riffle(t, args...)
		if diff := cmp.Diff(pinned(t, name+".graphqls", func(string) string { return got }), got); diff != "" {
			t.Errorf("the schema of %s has changed; if no client breaks, pin it with -update:\n%s", name, diff)
		}
	}
}
