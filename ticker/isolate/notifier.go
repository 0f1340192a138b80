package isolate

import (
	"context"
	"time"
)

// A notifier wakes the parent when a job in the same process has used a ring. For a job in a child process it is nil,
// because waking another process takes a system call: the parent then checks the ring periodically.
type notifier chan struct{}

// notifiers has a notifier for each ring: values to the job, values from the job, and records for the Recorder.
type notifiers struct{ in, out, calls notifier }

func newNotifiers() notifiers {
	return notifiers{make(notifier, 1), make(notifier, 1), make(notifier, 1)}
}

func (n notifier) notify() {
	if n == nil {
		return
	}
	select {
	case n <- struct{}{}:
	default:
	}
}

// Without a notifier, await pauses between two checks of a ring. The pause grows with the time waited so far, so that a quiet job
// costs its parent little CPU time.
const (
	minPause     = 500 * time.Microsecond
	maxPause     = 5 * time.Millisecond
	pauseDivisor = 8 // a pause is the wait so far, divided by this
)

// await calls try until it succeeds, ctx ends, or ended is closed. It reports whether try succeeded. Between two calls it waits
// for n, or pauses if n is nil.
func (n notifier) await(ctx context.Context, ended <-chan struct{}, try func() bool) bool {
	var timer *time.Timer
	var timeout <-chan time.Time
	var waited time.Duration
	for !try() {
		if n == nil {
			pause := min(max(waited/pauseDivisor, minPause), maxPause)
			waited += pause
			if timer == nil {
				timer = time.NewTimer(pause)
				timeout = timer.C
			} else {
				timer.Reset(pause)
			}
		}
		select {
		case <-n:
		case <-timeout:
		case <-ended:
			return try()
		case <-ctx.Done():
			return false
		}
	}
	n.notify() // pass the wake-up on, in case another goroutine waits too
	return true
}
