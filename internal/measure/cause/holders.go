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

// isSameWait reports whether the switches a and b began waits for the same object. b may be nil. An address identifies a lock. A
// small number may be a descriptor or anything else, so it counts only in the same call of the same process.
func isSameWait(a, b *transition) bool {
	if b == nil || a.Site.IP == 0 || trace.WaitObject(a.SyscallArg) != trace.WaitObject(b.SyscallArg) {
		return false
	}
	return a.SyscallArg >= trace.MinAddress || (a.Site.IP == b.Site.IP && a.Current.PID == b.Current.PID)
}

// mayHavePassedOn reports whether the task of link may only have passed on the lock for which wanted, the previous link, waited.
// longest is the task's longest wait, through which it would otherwise seem to have held that lock. cpu is as for classifyLink.
//
// That is so if the task was asleep in longest from the start of link, no task ended that wait, and it then waited for another task in
// the same call as wanted. The two waits can be for one lock and still have different objects: Java gives each waiter its own, and two
// processes can map a shared lock at different addresses.
func (t *Timeline) mayHavePassedOn(wanted, link *Link, longest taskSegment, cpu int) bool {
	asleepFromStart := longest.From <= link.From && (longest.switchOut == nil || longest.switchOut.State == trace.Sleeping)
	if link.InKernel || !asleepFromStart || stateOfWait(t, longest) == result.LinkWaited {
		return false
	}
	const minPageSize = 4096 // an instruction of a library has the same offset in its page in every process
	return slices.ContainsFunc(t.segmentsOf(link.Task.TID, longest.To, link.To, cpu), func(s taskSegment) bool {
		slept := s.isWait && s.switchOut != nil && s.switchOut.State == trace.Sleeping
		return slept && s.switchOut.Site.IP%minPageSize == wanted.Site.IP%minPageSize && stateOfWait(t, s) == result.LinkWaited
	})
}
