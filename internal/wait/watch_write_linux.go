package wait

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

var (
	errFull   = fmt.Errorf("%w: the descriptor is full: %w", io.ErrShortWrite, unix.EAGAIN)
	errClosed = fmt.Errorf("write: %w", os.ErrClosed)
)

// A write is the state of one call of [Watch.Write]. It is reused, so that writing does not allocate.
type write struct {
	control func(fd uintptr)
	socket  bool
	data    []byte
	n       int
	err     error
}

// Write writes what the descriptor has room for, and never waits. If that is not all of p, the error is io.ErrShortWrite and EAGAIN.
// Any goroutine may call it.
func (w *Watch) Write(p []byte) (int, error) {
	call := w.spareWrite.Swap(nil)
	if call == nil {
		call = newWrite(w.socket)
	}
	defer w.spareWrite.Store(call)
	call.data = p
	// The connection's own Write would wait for another goroutine's, which may be blocked.
	err := w.conn.Control(call.control)
	call.data = nil
	switch {
	case err != nil: // it fails only for this reason, and a file's error is not ErrClosed
		return 0, errClosed
	case errors.Is(call.err, unix.EAGAIN):
		return 0, errFull
	case call.err != nil:
		return 0, os.NewSyscallError("write", call.err)
	case call.n < len(p):
		return call.n, errFull
	}
	return call.n, nil
}

func newWrite(socket bool) *write {
	w := &write{socket: socket}
	w.control = func(fd uintptr) {
		for w.err = unix.EINTR; errors.Is(w.err, unix.EINTR); {
			if w.socket {
				w.n, w.err = sendNow(fd, w.data)
			} else {
				w.n, w.err = writeNow(fd, w.data)
			}
		}
	}
	return w
}

func sendNow(fd uintptr, p []byte) (int, error) {
	const flags = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
	n, _, errno := syscall.Syscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// modeChanges keeps one write from restoring the blocking mode under another.
var modeChanges struct {
	sync.Mutex
	count atomic.Uint64 // rises before each change and after its undo, so it is odd in between
}

// writeNow writes to a pipe or a terminal. These have no flag for one call, so a descriptor
// in blocking mode, such as a standard stream, leaves that mode for the length of the write.
func writeNow(fd uintptr, p []byte) (int, error) {
	before := modeChanges.count.Load()
	mode, err := unix.FcntlInt(fd, unix.F_GETFL, 0)
	isOwnMode := before%2 == 0 && modeChanges.count.Load() == before
	if err == nil && isOwnMode && mode&unix.O_NONBLOCK != 0 {
		return unix.Write(int(fd), p)
	}

	modeChanges.Lock()
	defer modeChanges.Unlock()
	modeChanges.count.Add(1)
	defer modeChanges.count.Add(1)
	mode, err = unix.FcntlInt(fd, unix.F_GETFL, 0)
	if err != nil {
		return 0, err
	}
	if _, err := unix.FcntlInt(fd, unix.F_SETFL, mode|unix.O_NONBLOCK); err != nil {
		return 0, err
	}
	defer unix.FcntlInt(fd, unix.F_SETFL, mode) //nolint:errcheck // the same call has just succeeded
	return unix.Write(int(fd), p)
}
