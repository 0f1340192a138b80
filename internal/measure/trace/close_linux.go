package trace

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Close stops the recording. The kernel finishes releasing the tracepoints in the background.
func (r *Recorder) Close() error {
	err := r.unmapRings()
	r.rings = nil
	r.wakeRings = nil
	closeInBackground(r.fds)
	r.fds = nil
	return err
}

// closeInBackground closes the perf events fds without waiting. The last close of each tracepoint waits tens of milliseconds for RCU, and
// the process cannot exit until then. The kernel handles these closes one at a time, so they would add most of a second to every run,
// however many threads made them. An io_uring releases its files in a kernel worker, so a new io_uring is given the last reference to each
// fd.
func closeInBackground(fds []int) {
	if len(fds) == 0 {
		return
	}
	for _, fd := range slices.Backward(fds) { // backwards, so that each entry tracepoint stops before its exit tracepoint
		_ = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_DISABLE, 0) // an error is harmless: closing stops the event too, only later
	}
	ringFD, ok := registerWithIOUring(fds)
	if !ok {
		go closeAll(slices.Clone(fds))
		return
	}
	closeAll(fds)
	unix.Close(ringFD)
}

// registerWithIOUring returns a new io_uring that has a reference to each of fds. It reports false if the kernel refuses.
func registerWithIOUring(fds []int) (ringFD int, ok bool) {
	const registerFiles = 2 // IORING_REGISTER_FILES
	var params [15]uint64   // struct io_uring_params
	uring, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&params)), 0)
	if errno != 0 {
		return 0, false
	}
	files := make([]int32, len(fds))
	for i, fd := range fds {
		files[i] = int32(fd)
	}
	list := unsafe.Pointer(&files[0])
	_, _, errno = unix.Syscall6(unix.SYS_IO_URING_REGISTER, uring, registerFiles, uintptr(list), uintptr(len(files)), 0, 0)
	if errno != 0 {
		unix.Close(int(uring))
		return 0, false
	}
	return int(uring), true
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}
