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

var sharedMySQL = sync.OnceValues(startMySQL)

// MySQL returns a database on the test binary's MariaDB or MySQL server. Its text is utf8mb4, in the
// server's default collation, which ignores case.
func MySQL(t testing.TB) *DB {
	t.Helper()
	s, err := sharedMySQL()
	must(t, err)
	name := newName()
	must(t, s.administer(t.Context(), "CREATE DATABASE "+name+" CHARACTER SET utf8mb4"))
	t.Cleanup(func() { must(t, s.administer(context.Background(), "SET lock_wait_timeout = 30; DROP DATABASE "+name)) })
	url := fmt.Sprintf("mysql://%s:%s@%s/%s", user, password, s.address(), name)
	return &DB{Engine: "mysql", URL: url, Name: name, SQL: open(t, s.driver, s.dsn(name)), server: s}
}

func startMySQL() (*server, error) {
	program, err := find("RIFFLE_TEST_MYSQL_BIN", "/usr/sbin", "mariadbd", "mysqld")
	if err != nil {
		return nil, err
	}
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	options, err := initializeMySQL(s, program)
	if err != nil {
		return nil, err
	}
	account := fmt.Sprintf("'%s'@'127.0.0.1'", user)
	err = s.write("account.sql", fmt.Sprintf("CREATE USER IF NOT EXISTS %s IDENTIFIED BY '%s';\nGRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;\n", account, password))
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

// initializeMySQL makes the system tables, and returns the options that the server must keep.
func initializeMySQL(s *server, program string) ([]string, error) {
	version, err := exec.Command(program, "--no-defaults", "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", program, err)
	}
	options := []string{"--no-defaults", "--datadir=" + s.path("data"), "--tmpdir=" + s.dir,
		"--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--innodb-use-native-aio=0"}
	if !bytes.Contains(version, []byte("MariaDB")) {
		options = append(options, "--innodb-flush-method=nosync", "--mysqlx=OFF")
		return options, s.run(slices.Concat([]string{program}, options, []string{"--initialize-insecure"})...)
	}
	// Debian keeps the server in sbin and its installer in bin.
	installer := filepath.Join(filepath.Dir(program), "..", "bin", "mariadb-install-db")
	options = append(options, "--innodb-log-file-size=16M", "--debug-no-sync")
	return options, s.run(slices.Concat([]string{installer}, options, []string{"--skip-test-db", "--skip-name-resolve"})...)
}
