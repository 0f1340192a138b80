package cause

import (
	"testing"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

const aLock, anotherLock, aSocket = 0x20040, 0x30040, 3

func waitsFor(at int64, task trace.Task, object uint64, next trace.Task) trace.Event {
	e := handsOver(at, task, trace.Sleeping, next)
	e.SyscallArg = object
	if object == aSocket {
		e.Site.IP += 0x100
	}
	return e
}

// controlTask waits for aLock. waiterTask wakes, waits for an object until holderTask wakes it, and then wakes controlTask.
func TestTheLongestHolderOfALockIsTheCulprit(t *testing.T) {
	const forHolder, forWaiter = "control waited 28ms for holder, which ran", "control waited 28ms for waiter, which "
	for name, c := range map[string]struct {
		object          uint64
		arrives, passed int64
		want            string
	}{
		"a later waiter passes the lock on":        {aLock, 24 * msec, 28 * msec, forHolder},
		"it keeps the lock longer":                 {aLock, 3 * msec, 4 * msec, forWaiter + "ran"},
		"it works after a wait for another lock":   {anotherLock, 3 * msec, 4 * msec, forWaiter + "ran"},
		"it reads a reply with the lock held":      {aSocket, 24 * msec, 28 * msec, forWaiter + "waited for a device"},
		"it may have passed on a lock like Java's": {anotherLock, 24 * msec, 28 * msec, "control waited 28ms"},
	} {
		got := longCycle(t, 0, -never,
			waitsFor(msec, controlTask, aLock, holderTask),
			interruptWakes(c.arrives-2000, waiterTask),
			handsOver(c.arrives-1000, holderTask, trace.Runnable, waiterTask), waitsFor(c.arrives, waiterTask, c.object, holderTask),
			wakeOf(c.passed, waiterTask), handsOver(c.passed+1, holderTask, trace.Sleeping, waiterTask),
			wakeOf(29*msec, controlTask), handsOver(29*msec+1, waiterTask, trace.Sleeping, controlTask))
		if got.Summary != c.want {
			t.Errorf("%s: got %q, want %q", name, got.Summary, c.want)
		}
	}
}

func TestAWaiterThatSpunForTheLockOnlyPassesItOn(t *testing.T) {
	got := divideCycle(Spike{Start: 1}, -never, []trace.Event{
		boostOfHolder(msec - 1), waitsFor(msec, controlTask, aLock, idleTask),
		interruptWakes(26*msec, higherTask), handsOver(26*msec+1, idleTask, trace.Runnable, higherTask), boostOfHolder(27 * msec),
		wakeOf(29*msec, controlTask), handsOver(29*msec+1, higherTask, trace.Sleeping, controlTask),
	}, holdsLockUntil(28*msec)).Saved()
	if got.Summary != "control waited 28ms for holder, which ran" {
		t.Errorf("%+v", got)
	}
}

func TestATaskWithAnInheritedPriorityPreempts(t *testing.T) {
	for inherited, want := range map[int32]result.Cause{higherTask.Priority: result.CausePreempted, middleTask.Priority: result.CauseKernel} {
		unlock := boostOfHolder(28 * msec)
		unlock.Next.Priority = inherited
		got := longCycle(t, 0, -never,
			handsOver(msec, controlTask, trace.Sleeping, holderTask), interruptWakes(2*msec, controlTask),
			unlock, handsOver(29*msec, holderTask, trace.Runnable, controlTask))
		if got.Cause != want {
			t.Errorf("with the priority %d: %+v", inherited, got)
		}
	}
}
