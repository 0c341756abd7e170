package testdb

import (
	"fmt"
	"os"
	"os/exec"
	osuser "os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

// find returns the first of the named programs: in the folder that a variable names if it is set,
// and otherwise on PATH or in the last folder that matches a pattern.
func find(variable, pattern string, names ...string) (string, error) {
	folders, _ := filepath.Glob(pattern) // the patterns are constants
	folders = append(folders, "")        // a bare name is looked up on PATH
	slices.Reverse(folders)
	if folder := os.Getenv(variable); folder != "" {
		folders = []string{folder}
	}
	for _, folder := range folders {
		for _, name := range names {
			if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
				return filepath.Abs(path)
			}
		}
	}
	return "", fmt.Errorf("%s is not installed; run scripts/test, which installs it, or set %s to the folder that holds it (now %q)",
		names[0], variable, os.Getenv(variable))
}

// unprivileged returns the user that runs the servers in place of root, whom they refuse.
func unprivileged() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := osuser.Lookup("postgres")
	if err != nil {
		if account, err = osuser.Lookup("nobody"); err != nil {
			return nil, err
		}
	}
	var ids [2]uint32
	for i, text := range []string{account.Uid, account.Gid} {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, err
		}
		ids[i] = uint32(id)
	}
	return &syscall.Credential{Uid: ids[0], Gid: ids[1]}, nil
}
