//go:build unix

package sqlite

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ownerCouldWrite reports whether the owner of a database could write to the -wal and -shm files that
// a user creates. SQLite gives them the database's permissions, and if it runs as root its owner too.
func ownerCouldWrite(path string, user int) bool {
	file, err := os.Stat(path)
	if err != nil {
		return false
	}
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return false
	}
	ids, folderIDs := file.Sys().(*syscall.Stat_t), folder.Sys().(*syscall.Stat_t)
	const root, groupWrites, allWrite = 0, 0o020, 0o002
	if user == root || ids.Uid == root || int(ids.Uid) == user || file.Mode()&allWrite != 0 {
		return true
	}
	// In a folder with the setgid bit, new files take the folder's group.
	return file.Mode()&groupWrites != 0 && folder.Mode()&fs.ModeSetgid != 0 && folderIDs.Gid == ids.Gid
}
