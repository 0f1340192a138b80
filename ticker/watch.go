package ticker

import (
	"errors"
	"fmt"
	"syscall"
	"time"
	"weak"

	"github.com/takt/takt/internal/wait"
)

// Watch calls do whenever conn, such as an *os.File or a *net.UDPConn, has something to read. The loop's own thread
// notices the input, and Tick.Due is the time at which it did. So a reply can be timed from the request, and not from
// when Go scheduled a reader.
//
// Input that arrives during another call is noticed after that call. The loop serves that input before the calls that became due
// meanwhile, so input that came in time is served before its timeout.
//
// The callback should read once, and reply with [Handle.Write]. It is called again while data is left. After a hang-up it is
// called once, and its read shows what happened. A later Watch of conn ends the calls. Closing conn also ends them, and within a
// second the loop releases the callback, as it does after Remove.
//
// On a [SimClock], input is noticed before time moves on, so time stands still while any input is left unread. A stepped clock
// notices input only in Step. Descriptors that have input at the same time are served in the order of their Watch calls.
//
// The time of a [testing/synctest] bubble cannot be made to wait for input. In a bubble, the loop polls after its own calls and at
// each whole millisecond, and calls do 2 ns after Tick.Due. So a test must sleep after it writes: synctest.Wait is not enough.
// After ten seconds without input, the time between polls may grow to a thousandth of the idle time. A stepped clock has neither
// restriction, and works in a bubble too.
//
// Watch needs Linux, and one of the kernel's clocks, a SimClock or a bubble.
func (l *Loop) Watch(conn syscall.Conn, do func(Tick) error) (*Handle, error) {
	if do == nil {
		return nil, errNoCallback
	}
	if conn == nil {
		return nil, errors.New("ticker: watch: the descriptor is nil")
	}
	_, onKernelClock := l.clock().(kernelClock)
	sim, simulated := l.clock().(*SimClock)
	if !onKernelClock && !simulated && !l.onBubbleTime() {
		return nil, fmt.Errorf("ticker: watch: the clock is not the kernel's, a SimClock or a bubble's: %w", errors.ErrUnsupported)
	}
	watch, err := wait.NewWatch(conn)
	if err != nil {
		return nil, fmt.Errorf("ticker: watch: %w", err)
	}
	if simulated {
		sim.hasWatches.Store(true)
	}
	h, err := l.add(&Handle{watch: watch, task: task{do: do}})
	if err == nil && onKernelClock {
		removeOnceClosed(weak.Make(h))
	}
	return h, err
}

var errNotWatch = errors.New("ticker: only the handle of a Watch has a descriptor to write to")

// Write writes as much of p as fits to the descriptor of a [Loop.Watch], and returns the number of bytes written. It never
// blocks, so a client that does not read cannot stop the loop. If not all of p fits, the error is [io.ErrShortWrite], and
// the caller decides whether to keep or drop the rest. A datagram is written whole or not at all. The same holds for a
// write of up to 4096 bytes to a pipe.
//
// An error concerns one client, so do not return it from the callback unless the loop should end.
// To write to a pipe, watch its writing end: the callback is called if the reader goes away.
// A UDP socket must be connected. On a pipe or terminal in blocking mode, a call costs more and may allocate.
// Put a terminal in non-blocking mode if another process also calls Write on the same open file.
func (h *Handle) Write(p []byte) (int, error) {
	if h.watch == nil {
		return 0, errNotWatch
	}
	if err := h.checkUsable(false); err != nil {
		return 0, err
	}
	return h.watch.Write(p)
}

// closeCheckInterval is how often a watch is checked for a closed descriptor, and so how long its callback
// may be kept after the close.
const closeCheckInterval = time.Second

// removeOnceClosed removes a watch once its descriptor is closed. epoll drops a closed descriptor
// without an event, so this checks once in each closeCheckInterval, off the loop's thread.
func removeOnceClosed(handle weak.Pointer[Handle]) {
	// All watches are checked at the same instants, so together they cost one wake-up.
	time.AfterFunc(closeCheckInterval-time.Since(epoch)%closeCheckInterval, func() {
		h := handle.Value()
		switch {
		case h == nil || h.checkUsable(false) != nil:
		case h.watch.Closed():
			_ = h.Remove() // it fails only if the watch has ended already
		default:
			removeOnceClosed(handle)
		}
	})
}
