package testdb

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"

	_ "github.com/go-sql-driver/mysql" // the "mysql" driver
)

var sharedMySQL = sync.OnceValues(func() (*server, error) { return startMySQL("") })

// MySQL returns a database on the test binary's MariaDB or MySQL server. Its text is utf8mb4, in the
// server's default collation, which ignores case.
func MySQL(t testing.TB) *DB {
	t.Helper()
	s, err := sharedMySQL()
	must(t, err)
	name := newName()
	must(t, s.administer(t.Context(), "CREATE DATABASE "+name+" CHARACTER SET utf8mb4"))
	t.Cleanup(func() { must(t, s.administer(context.Background(), "SET lock_wait_timeout = 30; DROP DATABASE "+name)) })
	return mysqlDB(t, s, name)
}

func mysqlDB(t testing.TB, s *server, name string) *DB {
	t.Helper()
	url := fmt.Sprintf("mysql://%s:%s@%s/%s", user, password, s.address(), name)
	return &DB{Engine: "mysql", URL: url, Name: name, SQL: open(t, s.driver, s.dsn(name)), server: s}
}

// startMySQL keeps the data in a folder, if one is named.
func startMySQL(folder string) (*server, error) {
	program, err := find("RIFFLE_TEST_MYSQL_BIN", "/usr/sbin", "mariadbd", "mysqld")
	if err != nil {
		return nil, err
	}
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	filled, err := s.keepDataIn(folder)
	if err != nil {
		return nil, err
	}
	options, err := initializeMySQL(s, program, filled)
	if err != nil {
		return nil, err
	}
	account := fmt.Sprintf("'%s'@'127.0.0.1'", user)
	err = s.write("account.sql", fmt.Sprintf("DROP USER IF EXISTS %s;\nCREATE USER %[1]s IDENTIFIED BY '%s';\nGRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;\n", account, password))
	if err != nil {
		return nil, err
	}
	s.driver = "mysql"
	s.dsn = func(name string) string {
		return fmt.Sprintf("%s:%s@tcp(%s)/%s?multiStatements=true&interpolateParams=true", user, password, s.address(), name)
	}
	s.command = func() []string {
		return slices.Concat([]string{program}, options, []string{"--port=" + strconv.Itoa(s.port), "--bind-address=127.0.0.1",
			"--socket=" + s.path("socket"), "--pid-file=" + s.path("pid"), "--init-file=" + s.path("account.sql"),
			"--skip-name-resolve", "--skip-log-bin", "--max-connections=400"})
	}
	return s, s.start()
}

// initializeMySQL makes the system tables unless it has them, and returns the options that the server must keep.
func initializeMySQL(s *server, program string, filled bool) ([]string, error) {
	version, err := exec.Command(program, "--no-defaults", "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", program, err)
	}
	options := []string{"--no-defaults", "--datadir=" + s.path("data"), "--tmpdir=" + s.dir,
		"--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--innodb-use-native-aio=0"}
	var install []string
	if bytes.Contains(version, []byte("MariaDB")) {
		// Debian keeps the server in sbin and its installer in bin.
		installer := filepath.Join(filepath.Dir(program), "..", "bin", "mariadb-install-db")
		options = append(options, "--innodb-log-file-size=16M", "--debug-no-sync")
		install = slices.Concat([]string{installer}, options, []string{"--skip-test-db", "--skip-name-resolve"})
	} else {
		options = append(options, "--innodb-flush-method=nosync", "--mysqlx=OFF")
		install = slices.Concat([]string{program}, options, []string{"--initialize-insecure"})
	}
	if filled {
		return options, nil
	}
	return options, s.run(install...)
}
