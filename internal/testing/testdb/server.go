package testdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// janitorScript outlives the test binary. Each line that it reads names the signal and the process to
// stop, or nothing. Its input ends when the binary does, even one that was killed.
const janitorScript = `
while read -r line; do running=$line; done
if [ -n "$running" ] && kill -$running; then
	tries=0
	while [ $((tries += 1)) -lt 50 ] && kill -0 "${running#* }"; do sleep 0.1; done
fi
rm -rf "$1"`

const startTimeout = 2 * time.Minute

// server is a temporary folder, and the one program at a time that runs in it.
type server struct {
	dir  string
	port int
	// command returns the program and arguments that serve on the port.
	command func() []string
	// driver and dsn reach a database of the server; the empty name is for administration.
	driver string
	dsn    func(database string) string
	// halt stops the program at once, with its children.
	halt syscall.Signal

	owner   *syscall.Credential
	janitor *exec.Cmd
	orders  io.WriteCloser
	running *exec.Cmd
}

func newServer(halt syscall.Signal) (*server, error) {
	owner, err := unprivileged()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "riffle-testdb-")
	if err != nil {
		return nil, err
	}
	s := &server{dir: dir, halt: halt, owner: owner, janitor: exec.Command("sh", "-c", janitorScript, "janitor", dir)}
	s.janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of Ctrl-C
	if s.orders, err = s.janitor.StdinPipe(); err != nil {
		return nil, err
	}
	if err := s.janitor.Start(); err != nil {
		return nil, err
	}
	if owner != nil {
		return s, os.Chown(dir, int(owner.Uid), int(owner.Gid))
	}
	return s, nil
}

func (s *server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *server) address() string { return "127.0.0.1:" + strconv.Itoa(s.port) }

// write makes a file that the server can read. The folder keeps other users out.
func (s *server) write(name, text string) error {
	if err := os.WriteFile(s.path(name), []byte(text), 0o600); err != nil {
		return err
	}
	return os.Chmod(s.path(name), 0o644)
}

func (s *server) spawn(command []string) error {
	log, err := os.OpenFile(s.path("log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = s.dir
	cmd.Stdout = log
	cmd.Stderr = log
	// The developer's own PGHOST, MYSQL_HOME and so on must not reach the server.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "LC_ALL=C", "TZ=UTC"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner, Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.running = cmd
	_, err = fmt.Fprintf(s.orders, "%d %d\n", s.halt, cmd.Process.Pid)
	return err
}

// wait returns when the program has ended.
func (s *server) wait() error {
	err := s.running.Wait()
	s.running = nil
	fmt.Fprintln(s.orders)
	return err
}

// ended polls, because a goroutine that waited for a shared server would look like a leak to tests.
func (s *server) ended() bool {
	pid, _ := syscall.Wait4(s.running.Process.Pid, nil, syscall.WNOHANG, nil)
	if pid > 0 {
		_ = s.wait() // fails, since the status has been taken
	}
	return pid > 0
}

// run runs a program to its end.
func (s *server) run(command ...string) error {
	if err := s.spawn(command); err != nil {
		return err
	}
	if err := s.wait(); err != nil {
		return s.explain(command[0], err)
	}
	return nil
}

// start serves on the port that the server had, or on a free one. Another program may take a port
// between the choice and its use, so it tries a few times.
func (s *server) start() (err error) {
	choose := s.port == 0
	for range 3 {
		if choose {
			if s.port, err = freePort(); err != nil {
				return err
			}
		}
		command := s.command()
		if err := s.spawn(command); err != nil {
			return err
		}
		if err = s.awaitReady(); err == nil {
			return nil
		}
		s.stop(s.halt)
		err = s.explain(command[0], err)
	}
	return err
}

func (s *server) awaitReady() error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for {
		err := s.administer(ctx, "SELECT 1")
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case s.ended():
			return errors.New("it ended while starting")
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// administer runs a statement on a connection of its own, so that no pool outlives a test.
func (s *server) administer(ctx context.Context, statement string) error {
	pool, err := sql.Open(s.driver, s.dsn(""))
	if err != nil {
		return err
	}
	defer pool.Close()
	_, err = pool.ExecContext(ctx, statement)
	return err
}

func (s *server) stop(signal syscall.Signal) {
	if s.running != nil {
		_ = s.running.Process.Signal(signal) // it may have ended already
		_ = s.wait()                         // which reports the signal
	}
}

// remove stops the server and deletes its folder.
func (s *server) remove() {
	s.stop(s.halt)
	s.orders.Close()
	_ = s.janitor.Wait() // at worst, a temporary folder stays
}

func (s *server) explain(program string, err error) error {
	log, _ := os.ReadFile(s.path("log"))
	return fmt.Errorf("%s: %w\n%s", program, err, log[max(0, len(log)-4000):])
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
