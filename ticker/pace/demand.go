package pace

import (
	"time"

	"github.com/takt/takt/internal/grid"
)

const (
	// maxStall is the most lost time that a default pacer makes up. It covers a
	// wait behind some dozens of busy goroutines, each with a time slice of 10 ms.
	maxStall = int64(500 * time.Millisecond)
	// An absence is a stall up to minAbsence, one time slice. Where waiting callers are
	// stalled, so are those between two calls: then the limit rises, as far as maxAbsence.
	minAbsence = int64(10 * time.Millisecond)
	maxAbsence = int64(250 * time.Millisecond)
	// At a low rate the limit is this many turns, as work that fits a turn on average can last several.
	absentTurns = 5
	// pollAbsence is the limit after a refusal by Allow. It lets a caller poll 20 times a second.
	pollAbsence = int64(50 * time.Millisecond)
	// A caller that sends in frames makes runs of at least frameTurns calls, at least framePause apart.
	// Those of a caller with uneven work are shorter, and its absences must still be made up.
	frameTurns = 4
	framePause = int64(time.Millisecond)
	// demandMemory is for how long a wait or a stall says something about the callers.
	demandMemory = int64(time.Second)
)

// A demand follows who asks a pacer for turns, to tell a stall from a pause. Times are in nanoseconds.
type demand struct {
	waiting    bool  // someone is waiting for the next turn
	turnedAway bool  // someone wanted the next turn, and did not wait
	held       bool  // someone has been held back, most recently at heldAt
	heldAt     int64 // when
	servedAt   int64 // when the latest turn was taken
	owed       int64 // the time lost while waiting that has yet to be made up
	stall      int64 // the longest recent stall of a waiting caller
	stallAt    int64 // when that ended
	turn       int64 // the length of the latest turn
	run        int64 // the turns since the last gap of more than framePause
	framed     bool  // the caller was seen to send in frames, most recently at framedAt
	framedAt   int64 // when
}

// wait notes that a caller is waiting.
func (d *demand) wait(now int64) {
	d.waiting = true
	d.held = true
	d.heldAt = now
}

// leave notes that nobody is waiting any more.
func (d *demand) leave() { d.waiting = false }

// turnAway notes that a caller was refused, and will not wait.
func (d *demand) turnAway() {
	d.waiting = false
	d.turnedAway = true
}

// shift follows a clock that was set back.
func (d *demand) shift(by int64) {
	d.heldAt = grid.Add(d.heldAt, by)
	d.servedAt = grid.Add(d.servedAt, by)
	d.stallAt = grid.Add(d.stallAt, by)
	d.framedAt = grid.Add(d.framedAt, by)
}

// serve notes a turn that is taken behind its time. It returns how much of that
// time is to be made up, and for how much of it nobody was waiting.
func (d *demand) serve(now, behind int64) (kept, idle int64) {
	gap := min(behind, grid.Sub(now, d.servedAt)) // for how long this turn was there to be taken
	if grid.Sub(now, d.stallAt) > demandMemory {
		d.stall = 0
	}
	switch {
	case d.waiting:
		if gap >= d.stall {
			d.stall = min(gap, maxStall)
			d.stallAt = now
		}
		kept = min(behind, maxStall)
		d.owed = kept
	case gap > d.absence(now):
		idle = behind - min(d.owed, behind-gap)
		d.owed = 0
		d.held = false
	case d.turnedAway:
		kept = min(behind, maxStall)
		d.owed = kept
	default:
		// Absences do not add up, or a caller that is slower than the rate would save for a burst.
		kept = min(behind, d.owed+d.absence(now), maxStall)
		idle = behind - min(d.owed, behind-gap)
		d.owed = min(d.owed, kept)
		// A stalled caller catches up. One that leaves after a run, with time to spare, has nothing more to send.
		if kept < behind && gap > framePause && d.run >= frameTurns {
			d.framed = true
			d.framedAt = now
		}
	}
	if gap > framePause {
		d.run = 0
	}
	d.run++
	d.waiting = false
	d.turnedAway = false
	d.servedAt = now
	return kept, idle
}

// absence returns the longest time without a caller that counts as a stall.
func (d *demand) absence(now int64) int64 {
	const margin = 2 // the next stall can well be twice the longest so far
	usual := max(minAbsence, absentTurns*min(d.turn, maxAbsence))
	limit := min(max(margin*d.stall, usual), maxAbsence)
	switch {
	case d.turnedAway:
		return max(limit, pollAbsence)
	case d.owed > minAbsence: // callers who are catching up are never held back
		return limit
	case d.framed && grid.Sub(now, d.framedAt) <= demandMemory && limit == usual:
		return framePause
	case d.held && grid.Sub(now, d.heldAt) <= demandMemory:
		return limit
	}
	return 0
}
