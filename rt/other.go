//go:build !linux

package rt

import (
	"errors"
	"runtime"
	"time"
)

func unsupported(setting string) error {
	return &SettingError{setting, errors.ErrUnsupported, "this needs Linux"}
}

// Now returns the current time on c. On systems other than Linux, Boot is the same as Monotonic, and TAI is the same as Realtime.
func (c Clock) Now() Time {
	if c == Realtime || c == TAI {
		return Time(time.Now().UnixNano())
	}
	return Now()
}

// SleepUntil sleeps on Go's timers until the clock reads t.
func (c Clock) SleepUntil(t Time) error {
	for now := c.Now(); now < t; now = c.Now() {
		time.Sleep(t.Sub(now))
	}
	return nil
}

// LockThread locks the calling goroutine to its thread. Settings that would change the thread need Linux.
func LockThread(c Config) (undo func() error, err error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if c.Priority > 0 || len(c.CPUs) > 0 || c.Exclusive || c.Slack > 0 || c.Slice > 0 {
		return nil, unsupported("thread settings")
	}
	runtime.LockOSThread()
	return (&undos{func() error { runtime.UnlockOSThread(); return nil }}).Run, nil
}

// ReadSettings needs Linux.
func ReadSettings() (Settings, error) { return Settings{}, unsupported("thread settings") }

// Confine needs Linux.
func Confine(CPUSet) (undo func() error, err error) { return nil, unsupported("CPU affinity") }

// Reserve needs Linux.
func Reserve(CPUSet) (reserved CPUSet, undo func() error, err error) {
	return nil, nil, unsupported("CPU affinity")
}

// InheritedCPUs needs Linux.
func InheritedCPUs() (CPUSet, error) { return nil, unsupported("CPU affinity") }

// AllowedCPUs needs Linux.
func AllowedCPUs() (CPUSet, error) { return nil, unsupported("CPU affinity") }

// LockMemory needs Linux.
func LockMemory() (undo func() error, err error) { return nil, unsupported("locked memory") }

// RetainHeap needs Linux.
func RetainHeap() (undo func() error, err error) { return nil, unsupported("a retained heap") }

// HoldLatency needs Linux.
func HoldLatency(time.Duration) (undo func() error, err error) {
	return nil, unsupported("a hold on idle states")
}

// Disable needs Linux.
func (Idle) Disable(CPUSet, time.Duration) (undo func() error, err error) {
	return nil, unsupported("idle states disabled")
}

// Restore needs Linux.
func (Idle) Restore() (restored int, err error) { return 0, unsupported("idle states restored") }
