package engine

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Watch is a descriptor in a Waiter's poller. The descriptor is used only through
// its RawConn, and epoll forgets it when it is closed, so reuse does no harm.
//
// It is edge-triggered and rearmed after each call. That keeps reporting it while
// data is left, as level triggering would, but reports a hang-up only once.
type Watch struct {
	conn    syscall.RawConn
	control func(fd uintptr) // made once, so that rearming does not allocate
	epoll   int
	op      int
	event   unix.EpollEvent
	last    bool // the report is of a hang-up, with no data left before it
	err     error
}

// inspect is an op beside epoll's own: it sets last.
const inspect = -1

// NewWatch checks that conn can be watched.
func NewWatch(conn syscall.Conn) (*Watch, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	w := &Watch{conn: raw, event: unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLRDHUP | unix.EPOLLET}}
	w.control = func(fd uintptr) {
		if w.op == inspect {
			left, err := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
			w.last = err != nil || left == 0
			return
		}
		w.err = unix.EpollCtl(w.epoll, w.op, int(fd), &w.event)
	}
	if w.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, err
	}
	defer unix.Close(w.epoll)
	w.op = unix.EPOLL_CTL_ADD
	if err := errors.Join(raw.Control(w.control), w.err); errors.Is(err, unix.EPERM) {
		return nil, fmt.Errorf("a regular file is always readable: %w", err)
	} else if err != nil {
		return nil, err
	}
	return w, nil
}

// apply does nothing to a descriptor that has been closed.
func (w *Watch) apply(op int) error {
	w.op, w.err = op, nil
	_ = w.conn.Control(w.control)
	return w.err
}

// Rearm asks for another report if the descriptor is still readable.
func (w *Watch) Rearm() {
	if !w.last {
		_ = w.apply(unix.EPOLL_CTL_MOD)
	}
}

// Add starts watching. Ready will report id, which must be positive.
func (w *Waiter) Add(watch *Watch, id int32) error {
	watch.epoll, watch.event.Fd = w.poller.epoll, id
	if err := watch.apply(unix.EPOLL_CTL_ADD); errors.Is(err, unix.EEXIST) {
		return errors.New("the loop already watches this descriptor")
	} else if err != nil {
		return err
	}
	w.watches[id] = watch
	return nil
}

// Remove stops watching.
func (w *Waiter) Remove(id int32) {
	if watch := w.watches[id]; watch != nil {
		_ = watch.apply(unix.EPOLL_CTL_DEL)
		delete(w.watches, id)
	}
}

// NextReady returns a watch that the last Wait or Poll found readable, or 0.
func (w *Waiter) NextReady() (id int32) {
	for p := &w.poller; p.taken < p.found; {
		event := p.events[p.taken]
		p.taken++
		if watch := w.watches[event.Fd]; watch != nil {
			if watch.last = false; event.Events&(unix.EPOLLHUP|unix.EPOLLRDHUP|unix.EPOLLERR) != 0 {
				_ = watch.apply(inspect)
			}
			return event.Fd
		}
	}
	return 0
}
