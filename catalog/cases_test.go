package catalog_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/riffle-graphql/riffle/catalog"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

// testCase is an archive in testdata: a comment, the files of a schema, and what is expected of them.
// A line of the comment such as "options: application" says how they are loaded and checked.
type testCase struct {
	path string
	*txtar.Archive
}

func readCases(t testing.TB, folder string) []testCase {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", folder, "*.txtar"))
	if len(paths) == 0 {
		t.Fatalf("no cases in testdata/%s", folder)
	}
	var cases []testCase
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, testCase{path, archive})
	}
	return cases
}

func (c testCase) name() string { return strings.TrimSuffix(filepath.Base(c.path), ".txtar") }

func (c testCase) has(option string) bool {
	_, options, _ := strings.Cut(string(c.Comment), "options:")
	return slices.Contains(strings.Fields(options), option)
}

func (c testCase) options() catalog.Options {
	return catalog.Options{Application: c.has("application"), Federation: c.has("federation")}
}

func (c testCase) schema() []catalog.File {
	var files []catalog.File
	for _, f := range c.Files {
		if strings.HasSuffix(f.Name, ".graphqls") {
			files = append(files, catalog.File{Name: f.Name, Text: string(f.Data)})
		}
	}
	return files
}

func (c testCase) file(name string) (string, bool) {
	if i := slices.IndexFunc(c.Files, func(f txtar.File) bool { return f.Name == name }); i >= 0 {
		return string(c.Files[i].Data), true
	}
	return "", false
}

// expect compares a result with one file of the archive.
func (c testCase) expect(t *testing.T, name, got string) {
	t.Helper()
	if *update {
		c.Files = slices.DeleteFunc(c.Files, func(f txtar.File) bool { return f.Name == name })
		c.Files = append(c.Files, txtar.File{Name: name, Data: []byte(got)})
		if err := os.WriteFile(c.path, txtar.Format(c.Archive), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := c.file(name)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s of %s (-want +got); if that is right, run with -update:\n%s", name, c.path, diff)
	}
}
