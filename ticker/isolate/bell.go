package isolate

import (
	"context"
	"time"
)

// A bell tells the parent that a job in the same process has used a ring. A job in a child has
// nil bells, because waking another process takes a system call: the parent looks now and then.
type bell chan struct{}

// bells has a bell for each ring.
type bells struct{ in, out, calls bell }

func newBells() bells { return bells{make(bell, 1), make(bell, 1), make(bell, 1)} }

func (b bell) ring() {
	if b == nil {
		return
	}
	select {
	case b <- struct{}{}:
	default:
	}
}

// The pause between two looks at a ring grows with the wait so far, so that a quiet job costs its parent little.
const (
	shortestPause = 500 * time.Microsecond
	longestPause  = 5 * time.Millisecond
	pauseShare    = 8 // a pause is this fraction of the wait
)

// await calls try until it succeeds, ctx ends, or ended is closed. It reports whether try succeeded.
func (b bell) await(ctx context.Context, ended <-chan struct{}, try func() bool) bool {
	var timer *time.Timer
	var look <-chan time.Time
	var waited time.Duration
	for !try() {
		if b == nil {
			pause := min(max(waited/pauseShare, shortestPause), longestPause)
			waited += pause
			if timer == nil {
				timer = time.NewTimer(pause)
				look = timer.C
			} else {
				timer.Reset(pause)
			}
		}
		select {
		case <-b:
		case <-look:
		case <-ended:
			return try()
		case <-ctx.Done():
			return false
		}
	}
	b.ring() // for another goroutine that waits
	return true
}
