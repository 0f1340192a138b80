package pace

import "time"

// Lost is the time that a pacer has not made up. Multiplied by the rate, it is how
// far the callers have fallen short.
type Lost struct {
	GivenUp time.Duration // callers were kept waiting for longer than the pacer makes up, or paused before it had
	Idle    time.Duration // a turn was due, and nobody asked for it or the pacer was paused
}

// add counts a loss, of which up to idle was a pause.
func (l *Lost) add(loss, idle int64) {
	idle = min(idle, loss)
	l.Idle += time.Duration(idle)
	l.GivenUp += time.Duration(loss - idle)
}

// Lost returns the time lost from the first call to the latest one.
func (p *Pacer) Lost() Lost {
	if p.usable() != nil {
		return Lost{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ledger.lost
}
