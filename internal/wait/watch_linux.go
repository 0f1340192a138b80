package wait

import (
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Watch is a file descriptor that a [Waiter] monitors for input, with epoll. The owner of the Watch runs a callback when the
// descriptor is readable.
//
// It does no harm if the descriptor is closed and the kernel reuses its number. The Watch reaches the descriptor only through a
// RawConn, which refuses access once the descriptor is closed, and the owner calls Inspect before each call of the callback.
//
// The descriptor is edge-triggered, and the owner calls Rearm after each call of the callback. So epoll keeps reporting the
// descriptor while data is left, as level triggering would, but reports a hang-up only once.
type Watch struct {
	conn         syscall.RawConn
	control      func(fd uintptr) // performs op; it is made once, so that conn.Control does not allocate
	epoll        int              // the epoll descriptor on which control operates
	op           int              // the next operation of control: an EPOLL_CTL constant, or opInspect
	event        unix.EpollEvent  // the argument of epoll_ctl; its Fd holds the Watch's ID
	readable     bool             // the last Inspect found input or a hang-up
	hungUp       bool             // the last Inspect found a hang-up, and no data left
	hangUpServed bool             // the callback has been called for the hang-up; only Pending uses this
	err          error            // the error of the last epoll_ctl

	isSocket    bool
	cachedWrite atomic.Pointer[writeCall] // the writeCall that the next Write reuses, or nil
}

// opInspect is an extra value of Watch.op, besides the EPOLL_CTL constants. It makes Watch.control update readable and hungUp.
const opInspect = -1

// NewWatch returns a Watch for conn, or an error if epoll does not accept its descriptor.
func NewWatch(conn syscall.Conn) (*Watch, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	w := &Watch{conn: raw, event: unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLRDHUP | unix.EPOLLET}}
	w.control = func(fd uintptr) {
		w.event.Fd = int32(fd) + 1 // the id 0 belongs to the poller itself
		if w.op == opInspect {
			w.inspect(int(fd))
		} else {
			w.err = unix.EpollCtl(w.epoll, w.op, int(fd), &w.event)
		}
	}
	// Try the descriptor in a temporary epoll set.
	if w.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, err
	}
	defer unix.Close(w.epoll)
	w.op = unix.EPOLL_CTL_ADD
	err = errors.Join(raw.Control(w.control), w.err)
	if errors.Is(err, unix.EPERM) {
		return nil, fmt.Errorf("a regular file is always readable: %w", err)
	}
	if err != nil {
		return nil, err
	}
	err = raw.Control(func(fd uintptr) {
		_, errType := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TYPE)
		w.isSocket = errType == nil
	})
	return w, err
}

// inspect polls fd without blocking, and updates w.readable and w.hungUp.
func (w *Watch) inspect(fd int) {
	poll := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN | unix.POLLRDHUP}}
	n, _ := unix.Poll(poll[:], 0)
	w.readable = n > 0
	w.hungUp = false
	if poll[0].Revents&^unix.POLLIN != 0 {
		left, err := unix.IoctlGetInt(fd, unix.TIOCINQ)
		// At a pipe's writing end, TIOCINQ counts the bytes that wait for the reader.
		w.hungUp = err != nil || left == 0 || poll[0].Revents&unix.POLLIN == 0
	}
}

// apply performs op on the descriptor. It returns false, and does nothing, if the descriptor has been closed.
func (w *Watch) apply(op int) (open bool) {
	w.op = op
	w.err = nil
	return w.conn.Control(w.control) == nil
}

// Closed reports whether the descriptor has been closed. Any goroutine may call it.
func (w *Watch) Closed() bool { return w.conn.Control(func(uintptr) {}) != nil }

// ID returns the number by which NextReady reports the Watch. Open descriptors have different IDs.
func (w *Watch) ID() int32 { return w.event.Fd }

// Inspect reports whether the descriptor is open and readable now. Another callback may have read or closed the
// descriptor since epoll reported it.
func (w *Watch) Inspect() (open, readable bool) {
	open = w.apply(opInspect)
	return open, open && w.readable
}

// Rearm makes epoll report the descriptor again if it is still readable, unless it has hung up. open is false if Rearm finds the
// descriptor closed.
func (w *Watch) Rearm() (open bool) { return w.hungUp || w.apply(unix.EPOLL_CTL_MOD) }

// Pending reports whether the descriptor is closed, has input, or has a hang-up for which Served has not been called.
// Use it for a Watch that has not been added to a Waiter.
func (w *Watch) Pending() bool {
	open, readable := w.Inspect()
	w.hangUpServed = w.hangUpServed && w.hungUp
	return !open || readable && !w.hangUpServed
}

// Served records that the callback has been called for the state that Inspect last saw.
func (w *Watch) Served() { w.hangUpServed = w.hungUp }

// Add adds the descriptor of watch to w's epoll set, so that Wait and Poll notice when it is readable.
func (w *Waiter) Add(watch *Watch) error {
	watch.epoll = w.poller.epoll
	w.watchCount++
	watch.apply(unix.EPOLL_CTL_ADD)
	return watch.err
}

// Remove takes the descriptor of watch out of w's epoll set.
func (w *Waiter) Remove(watch *Watch) {
	watch.apply(unix.EPOLL_CTL_DEL)
	w.watchCount--
}

// NextReady returns the ID of the next Watch that the last Wait or Poll found readable, or 0 if there are no more.
func (w *Waiter) NextReady() (id int32) {
	for p := &w.poller; id == 0 && p.consumed < p.eventCount; p.consumed++ {
		id = p.events[p.consumed].Fd
	}
	return id
}
