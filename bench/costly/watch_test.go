package costly

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// The promises, in MiB.
const mostAlone, mostInAll = 256, 512

// killAt is the size at which a process is ended, so that a failure does not take the machine with it.
const killAt = 2 * mostInAll

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// watcher follows the most memory that a process has had resident, as Linux reports it.
type watcher struct {
	pid int
	mib atomic.Int64
}

func watch(t testing.TB, pid int) *watcher {
	w := &watcher{pid: pid}
	go func() {
		for t.Context().Err() == nil && w.measure() {
			if w.mib.Load() > killAt {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
	}()
	return w
}

// measure reports false if the process has ended.
func (w *watcher) measure() bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.pid)) // the file goes with the process
	found := highWater.FindSubmatch(status)
	if found != nil {
		kB, _ := strconv.ParseInt(string(found[1]), 10, 64) // it is all digits
		w.mib.Store(kB >> 10)
	}
	return found != nil
}

// peak returns MiB. Of a process that has ended, it is the last figure that was seen.
func (w *watcher) peak() int {
	w.measure()
	return int(w.mib.Load())
}

// check ends the test if the process has been over a limit.
func (w *watcher) check(t testing.TB, limit int, what string) {
	t.Helper()
	switch peak := w.peak(); {
	case peak == 0:
		t.Fatal("cannot measure the process; this test needs Linux's /proc")
	case peak > limit:
		t.Fatalf("%d MiB were resident, and the most is %d, after %s", peak, limit, what)
	}
}
