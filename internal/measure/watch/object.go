package watch

import (
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// One function can wait twice through the same call, for example for a request on one socket and for a reply on another. Both waits
// then have the same instruction pointer and stack pointer. This file tells them apart by what they wait for.

// An object identifies what a wait is for, such as a descriptor or a futex. It is derived from the first argument of the wait's
// system call. Zero means none.
type object uint64

func objectOf(syscallArg uint64) object { return object(trace.WaitObject(syscallArg) + 1) }

func (o object) syscallArg() uint64 { return uint64(o) - 1 }

// mayBe reports whether o and other are the same, or either is none.
func (o object) mayBe(other object) bool { return o == other || o == 0 || other == 0 }

// objectVotes finds, by majority vote, the object for which a thread's main wait nearly always waits, if there is such an object.
type objectVotes struct {
	usual      object // the current candidate
	matches    int64  // the number of waits for usual since it became the candidate
	mismatches int64  // the number of waits for other objects since then
}

func (v *objectVotes) add(o object) {
	switch {
	case o == 0:
	case o == v.usual:
		v.matches++
	case v.mismatches < v.matches:
		v.mismatches++
	default:
		*v = objectVotes{usual: o, matches: 1}
	}
}

// isUnusual reports whether a clear majority of the waits were for an object other than o.
func (v *objectVotes) isUnusual(o object) bool {
	const minMatches, minRatio = 8, 4
	return o != 0 && o != v.usual && v.matches >= max(minMatches, minRatio*v.mismatches)
}

// checkObject counts the object of the main wait wt. If the object is unusual, wt may really have been a wait inside the previous
// cycle, so t's row gets a cycle of unknown lateness.
func (t *thread) checkObject(wt *wait) {
	if t.row != nil && !wt.byTimer() && t.main.objects.isUnusual(wt.object) {
		t.row.addUnseen(wt.resumedAt - t.cycles.current.due)
	}
	t.main.objects.add(wt.object)
}

// checkLastObject checks t, which was observed until the time at. If t has been in its main wait for an unusual object for longer
// than margin, it may have hung, and its row cannot pass.
func (t *thread) checkLastObject(at, margin int64) {
	wt := &t.wait
	if t.row != nil && t.phase == asleep && t.main.isAt(wt.site) && t.main.objects.isUnusual(wt.object) && at-wt.enteredAt > margin {
		const text = "waited for another descriptor or lock than usual in its last %v, so it may have hung; " +
			"if its loop was over, give a --duration that ends before"
		t.row.cannotAccount(text, result.Nanos(at-wt.enteredAt))
	}
}
