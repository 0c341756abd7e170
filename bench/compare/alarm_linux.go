package main

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm is a timer of the kernel. Go's own wait in whole milliseconds, which could double the distance.
type alarm struct {
	*os.File
	fd int
}

func newAlarm() (alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	return alarm{os.NewFile(uintptr(fd), "timer"), fd}, err
}

func (a alarm) waitUntil(due time.Time) error {
	left := time.Until(due)
	if left <= 0 {
		return nil
	}
	if err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(left))}, nil); err != nil {
		return err
	}
	var expirations [8]byte
	_, err := a.Read(expirations[:])
	return err
}
