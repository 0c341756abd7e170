//go:build !unix

package sqlite

// ownerCouldWrite is true where new files take their permissions from their folder, as on Windows.
func ownerCouldWrite(string, int) bool { return true }
