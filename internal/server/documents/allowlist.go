package documents

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// allowList holds the only documents that may run.
type allowList struct {
	byID   map[string]string // texts, by their names in a manifest and by their hashes
	prints map[[sha256.Size]byte]bool
}

// readAllowList reads files and folders, and reports every operation in them that could not run.
func (s *Store) readAllowList(paths []string) (*allowList, error) {
	list := &allowList{byID: map[string]string{}, prints: map[[sha256.Size]byte]bool{}}
	var mistakes []error
	for _, root := range paths {
		files, err := OperationFiles(root)
		mistakes = append(mistakes, err)
		for _, file := range files {
			texts, err := readOperations(file)
			mistakes = append(mistakes, err)
			for _, id := range slices.Sorted(maps.Keys(texts)) {
				if err := s.allow(list, id, texts[id]); err != nil {
					mistakes = append(mistakes, fmt.Errorf("%s: %w", strings.TrimSpace(file+" "+id), err))
				}
			}
		}
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, fmt.Errorf("the allow-list of operations: %w", err)
	}
	if len(list.prints) == 0 {
		return nil, fmt.Errorf("the allow-list of operations is empty: no manifest or .graphql file in %s has one", strings.Join(paths, ", "))
	}
	return list, nil
}

func (s *Store) allow(list *allowList, id, text string) error {
	source := &ast.Source{Input: text}
	scanned, err := s.scan(source)
	errs := gqlerror.List{err}
	if err == nil {
		_, errs = s.prepare(source, scanned)
	}
	if len(errs) > 0 {
		if where := errs[0].Locations; len(where) > 0 {
			return fmt.Errorf("line %d: %s", where[0].Line, errs[0].Message)
		}
		return errors.New(errs[0].Message)
	}
	id = strings.TrimPrefix(id, "sha256:")
	if id != "" {
		if other, taken := list.byID[id]; taken && other != text {
			return errors.New("another file gives this ID to a different operation")
		}
		list.byID[id] = text
	}
	list.byID[hashOf(text)] = text
	list.prints[fingerprint(source)] = true
	return nil
}

// OperationFiles returns a file, or the files of operations in a folder and below it.
func OperationFiles(root string) ([]string, error) {
	if info, err := os.Stat(root); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return []string{root}, nil
	}
	var files []string
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && slices.Contains([]string{".json", ".graphql", ".gql"}, filepath.Ext(path)) {
			files = append(files, filepath.Join(root, path))
		}
		return err
	})
	return files, err
}

// readOperations returns a file's documents by ID. That of a .graphql file has none.
func readOperations(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return nil, err
	}
	if filepath.Ext(path) != ".json" {
		return map[string]string{"": string(data)}, nil
	}
	texts, err := parseManifest(data)
	if err != nil {
		return nil, fmt.Errorf(`%s is neither {"ID": "query", …} nor an Apollo manifest: %w`, path, err)
	}
	return texts, nil
}

// parseManifest reads Apollo's manifest, or the map that Relay and GraphQL Code Generator write.
func parseManifest(data []byte) (map[string]string, error) {
	var apollo struct {
		Operations []struct{ ID, Body string }
	}
	texts := map[string]string{}
	if json.Unmarshal(data, &apollo) != nil || apollo.Operations == nil {
		err := json.Unmarshal(data, &texts)
		return texts, err
	}
	for _, operation := range apollo.Operations {
		texts[operation.ID] = operation.Body
	}
	return texts, nil
}
