package wait

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

var (
	errFull   = fmt.Errorf("%w: the descriptor is full: %w", io.ErrShortWrite, unix.EAGAIN)
	errClosed = fmt.Errorf("write: %w", os.ErrClosed)
)

// A writeCall is the state of one call of [Watch.Write]. It is reused, so that writing does not allocate.
type writeCall struct {
	control  func(fd uintptr) // writes data to fd, and sets n and err
	isSocket bool
	data     []byte
	n        int
	err      error
}

// Write writes as much of p as the descriptor has room for, and never waits. If that is not all of p, the error matches both
// io.ErrShortWrite and EAGAIN. Any goroutine may call it.
func (w *Watch) Write(p []byte) (int, error) {
	call := w.cachedWrite.Swap(nil)
	if call == nil {
		call = newWriteCall(w.isSocket)
	}
	defer w.cachedWrite.Store(call)
	call.data = p
	// The connection's own Write would wait for another goroutine's Write, which may be blocked.
	err := w.conn.Control(call.control)
	call.data = nil
	switch {
	case err != nil: // Control fails only on a closed descriptor, but for an os.File its error does not match os.ErrClosed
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

func newWriteCall(isSocket bool) *writeCall {
	w := &writeCall{isSocket: isSocket}
	w.control = func(fd uintptr) {
		for w.err = unix.EINTR; errors.Is(w.err, unix.EINTR); {
			if w.isSocket {
				w.n, w.err = sendNow(fd, w.data)
			} else {
				w.n, w.err = writeNow(int(fd), w.data)
			}
		}
	}
	return w
}

// sendNow sends p on the socket fd, without waiting and without raising SIGPIPE.
func sendNow(fd uintptr, p []byte) (int, error) {
	const flags = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
	n, _, errno := syscall.Syscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
