//go:build !linux

package main

import (
	"errors"
	"io"
	"time"
)

// alarm lets the package compile where it cannot run.
type alarm struct{ io.Closer }

func newAlarm() (alarm, error)          { return alarm{}, errors.ErrUnsupported }
func (alarm) waitUntil(time.Time) error { return errors.ErrUnsupported }
