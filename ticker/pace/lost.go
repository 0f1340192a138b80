package pace

import "time"

// Lost is the time that a pacer has not made up. Multiplied by the rate, it is the count by which the callers have fallen short.
type Lost struct {
	// GivenUp is the time lost because callers were delayed by more than the pacer makes up, or because they stopped calling
	// before the pacer had caught up.
	GivenUp time.Duration
	// Idle is the time in which a call could have gone, but nobody called or the pacer was paused.
	Idle time.Duration
}

// add records a loss, in nanoseconds. Up to idle nanoseconds of it count as Idle, and the rest as GivenUp.
func (l *Lost) add(loss, idle int64) {
	idle = min(idle, loss)
	l.Idle += time.Duration(idle)
	l.GivenUp += time.Duration(loss - idle)
}

// Lost returns the time that the pacer has lost between the first call and the latest one.
func (p *Pacer) Lost() Lost {
	if p.checkValid() != nil {
		return Lost{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bucket.lost
}
