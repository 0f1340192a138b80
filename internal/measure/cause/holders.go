package cause

import (
	"slices"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// This file finds who held a lock for which several tasks waited. The task that wakes a waiter is only the last holder, and may
// itself have been given the lock a moment before.

// A turn is a time in which one task held a lock.
type turn struct {
	from    int64
	release *transition // the wake-up or handover with which the task passed the lock on
}

func (t turn) length() int64 { return t.release.Time - t.from }

// longestTurn returns the longest turn that any task had at the object of wait, during wait. A task must have ended wait. If that task
// did not wait for the same object, its turn is the whole wait.
func (t *Timeline) longestTurn(wait taskSegment) (longest turn) {
	for release := wait.wakeUp; release != nil; {
		current := turn{from: wait.From, release: release}
		release = t.previousRelease(wait, release)
		if release != nil {
			current.from = release.Time
		}
		if longest.release == nil || current.length() > longest.length() {
			longest = current
		}
	}
	return longest
}

// previousRelease returns the transition during wait in which the task that made release was itself given the object of wait, by
// another task. It returns nil if there is none.
func (t *Timeline) previousRelease(wait taskSegment, release *transition) *transition {
	transitions := t.transitionsBetween(release.Current.TID, -never, release.Time)
	for i := range slices.Backward(transitions) {
		given := &transitions[i]
		if given.Time <= wait.From {
			break
		}
		if given.Kind == trace.Switch || stateOfWait(t, taskSegment{Segment: wait.Segment, wakeUp: given}) != result.LinkWaited {
			continue
		}
		wokenFromSame := i > 0 && transitions[i-1].isSwitchOut() && isSameWait(&transitions[i-1], wait.switchOut)
		// A task that spins for a lock with priority inheritance has no switch. That lock shows in who lent priority to its holder.
		handedSame := given.Kind == trace.Boost && t.lent[loanPair{lender: wait.wakeUp.tid, holder: given.Current.TID}]
		if wokenFromSame || handedSame {
			return given
		}
	}
	return nil
}

// isSameWait reports whether the switches a and b began waits in the same call for the same object. b may be nil. Only offsets within
// a page are compared, since two processes map the C library and a shared lock at different addresses.
func isSameWait(a, b *transition) bool {
	const minPageSize = 4096
	return b != nil && a.Site.IP != 0 && a.Site.IP%minPageSize == b.Site.IP%minPageSize &&
		trace.WaitObject(a.SyscallArg)%minPageSize == trace.WaitObject(b.SyscallArg)%minPageSize
}
