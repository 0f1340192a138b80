package watch

import (
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// One function can wait twice through the same call, as for a request on one socket and a reply on another.
// Those waits have the same site. This file tells them apart by what they wait for.

// An object stands for the first argument of a wait's system call, such as a descriptor or a futex. The zero object is none.
type object uint64

func objectOf(operand uint64) object { return object(trace.WaitObject(operand) + 1) }

func (o object) operand() uint64 { return uint64(o) - 1 }

// mayBe reports whether o and other are the same, or either is none.
func (o object) mayBe(other object) bool { return o == other || o == 0 || other == 0 }

// objectVotes finds the object for which a main wait nearly always waits, if there is one.
type objectVotes struct {
	usual        object
	with, others int64
}

func (v *objectVotes) add(o object) {
	switch {
	case o == 0:
	case o == v.usual:
		v.with++
	case v.others < v.with:
		v.others++
	default:
		*v = objectVotes{usual: o, with: 1}
	}
}

func (v *objectVotes) isUnusual(o object) bool {
	const minWith, minRatio = 8, 4
	return o != 0 && o != v.usual && v.with >= max(minWith, minRatio*v.others)
}

// checkObject takes the main wait wt. If its object is unusual, it may have been a wait within the cycle before.
func (t *thread) checkObject(wt *wait) {
	if t.row != nil && !wt.byTimer() && t.main.objects.isUnusual(wt.object) {
		t.row.addUnseen(wt.start - t.cycles.current.due)
	}
	t.main.objects.add(wt.object)
}

// checkLastObject takes a thread that was seen until at. It may have hung, if it has waited for an unusual object for over margin.
func (t *thread) checkLastObject(at, margin int64) {
	wt := &t.wait
	if t.row != nil && t.phase == asleep && t.main.isAt(wt.site) && t.main.objects.isUnusual(wt.object) && at-wt.entered > margin {
		const text = "waited for another descriptor or lock than usual in its last %v, so it may have hung; " +
			"if its loop was over, give a --duration that ends before"
		t.row.cannotAccount(text, result.Nanos(at-wt.entered))
	}
}
