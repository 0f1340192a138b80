package wait

import "github.com/takt/takt/internal/procs"

const (
	// handoffInterval is the time between two handoffs: 8 ms, safely below the runtime's time slice of 10 ms.
	handoffInterval = 8_000_000
	// busyThreshold is 5 ms. If a goroutine yields and then waits longer than this for a P, every P is taken to be busy.
	busyThreshold = 5_000_000
	// handoffPause is how long a goroutine stops yielding after it has found every P busy: 1 s. Meanwhile the goroutine keeps its P
	// until the runtime takes it.
	handoffPause = 1_000_000_000
)

// A handoff makes a loop give up its P (its slot for running Go code) now and then, so that the runtime does not preempt
// the loop for running too long. The loop is the goroutine that uses a [Waiter].
//
// The runtime's sysmon thread counts a time slice from the last time that a P started a goroutine, sleeps in system calls included. Once
// the slice is 10 ms old, sysmon acts every 20 µs: it preempts the loop if the loop is running, and otherwise takes the loop's P.
// Yielding would renew the slice, but costs a locked thread two trips through the kernel's scheduler. So before one of its sleeps the
// loop makes two idle goroutines runnable, and hands its P to another thread, which starts them. (Two are needed, because the
// goroutine readied last would inherit the old slice.)
//
// While there are enough loops to hold every P, each loop gives up its P in every sleep, so that the program can run.
type handoff struct {
	next     int64         // when the next handoff is due
	newSlice bool          // the handoff under way starts a new time slice
	wakeups  chan struct{} // a send makes one of the idle goroutines runnable
}

// open starts the two idle goroutines. They run until close.
func (h *handoff) open() {
	h.wakeups = make(chan struct{})
	for range 2 {
		go func() {
			for range h.wakeups {
			}
		}()
	}
}

func (h *handoff) close() { close(h.wakeups) }

// due reports whether the loop must hand over its P before a sleep that ends at until.
// If the time slice needs renewing, due also makes the idle goroutines runnable.
func (h *handoff) due(until int64) bool {
	if until < h.next {
		return procs.LoopsCanHoldAll()
	}
	h.newSlice = true
	for range 2 {
		select {
		case h.wakeups <- struct{}{}:
		default:
		}
	}
	return true
}

// done records that the loop has a P again at now. waitForP is how long it waited for the P after waking.
func (h *handoff) done(now, waitForP int64) {
	if h.newSlice {
		h.next = now + handoffInterval
	}
	h.newSlice = false
	if waitForP > busyThreshold {
		h.next += handoffPause
	}
}
