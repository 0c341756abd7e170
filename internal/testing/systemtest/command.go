package systemtest

import (
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// Launch starts any command, and returns a function that waits for it to print a pattern and gives its group.
func Launch(t testing.TB, words []string) func(pattern string) string {
	var output testkit.Output
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stdout = &output
	cmd.Stderr = &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	Must(t, cmd.Start())
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // which lasts until all of its processes have closed their output
		close(ended)
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) // as Ctrl-C does
		<-ended
	})
	return func(pattern string) string {
		for wanted := regexp.MustCompile(pattern); ; {
			if found := wanted.FindStringSubmatch(output.String()); found != nil {
				return found[1]
			}
			select {
			case <-ended:
				t.Fatalf("the command ended:\n%s", &output)
			case <-time.After(50 * time.Millisecond):
			}
		}
	}
}
