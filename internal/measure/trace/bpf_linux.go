package trace

import (
	"encoding/binary"
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

var errHidden = errors.New("another tool's BPF program on sched_switch hides task switches from the trace; stop that tool")

// CheckVisible returns an error if task switches do not reach the rings. A BPF program that is attached to a tracepoint
// hides an event from every user of perf by returning 0, as most tools of bcc do. Without any such program, this takes one ioctl.
func (r *Recorder) CheckVisible() error {
	if !hasBPFPrograms(r.rings[0].fd) || r.ownSwitchIsCounted() {
		return nil
	}
	return errHidden
}

// hasBPFPrograms reports whether any BPF program is attached to the tracepoint of the perf event fd.
func hasBPFPrograms(fd int) bool {
	var query struct{ capacity, programs uint32 } // struct perf_event_query_bpf; with capacity 0, the kernel only counts the programs
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_QUERY_BPF, uintptr(unsafe.Pointer(&query)))
	return errno == 0 && query.programs > 0
}

// ownSwitchIsCounted sleeps, and reports whether perf counted the resulting task switch. It returns true if the test cannot be run.
func (r *Recorder) ownSwitchIsCounted() bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	attributes := unix.PerfEventAttr{Type: unix.PERF_TYPE_TRACEPOINT, Size: unix.PERF_ATTR_SIZE_VER5, Config: r.switchID}
	fd, err := unix.PerfEventOpen(&attributes, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return true
	}
	defer unix.Close(fd)
	const tries = 3 // a signal, or a stall before the thread has left its CPU, can end a sleep without a switch
	pause := unix.NsecToTimespec(1e6)
	var count [8]byte
	for range tries {
		_ = unix.Nanosleep(&pause, nil)
		if _, err := unix.Read(fd, count[:]); err != nil || binary.NativeEndian.Uint64(count[:]) > 0 {
			return true
		}
	}
	return false
}
