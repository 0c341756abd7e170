package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

// cached returns the folder of the cache that holds a version of something. If there is none, fill makes it.
func (b *bench) cached(name, version string, fill func(folder string)) string {
	folder := filepath.Join(b.cache, name+"-"+version)
	complete := filepath.Join(folder, "complete")
	if _, err := os.Stat(complete); err == nil {
		return folder
	}
	log.Print("preparing ", name)
	b.must(os.RemoveAll(folder)) // a run may have been stopped halfway
	b.must(os.MkdirAll(folder, 0o755))
	fill(folder)
	b.must(os.WriteFile(complete, nil, 0o644))
	return folder
}

// digest names the contents of the files of a folder that match some patterns.
func (b *bench) digest(dir string, patterns ...string) string {
	var contents []byte
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(dir, pattern))
		b.must(err)
		if len(paths) == 0 {
			b.Fatalf("%s has no %s; run this from the repository's root", dir, pattern)
		}
		for _, path := range paths {
			contents = append(contents, b.read(path)...)
		}
	}
	return shortHash(string(contents))
}

func shortHash(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

func (b *bench) read(path string) string {
	text, err := os.ReadFile(path)
	b.must(err)
	return string(text)
}
