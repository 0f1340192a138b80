package wait

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/sysnum"
)

// pollerTimer is a timerfd in the runtime's network poller. That poller is edge-triggered, so the timerfd is never read.
// activeTimers.mu guards pollerTimer.
var pollerTimer struct {
	file *os.File // nil until the timerfd is first needed; it is never closed
	fd   int      // the descriptor of file
}

// armPollerTimer makes pollerTimer expire once, d from now. If no timerfd can be created it does nothing, which only makes the wait
// less precise.
func armPollerTimer(d time.Duration) {
	if pollerTimer.file == nil {
		fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
		if err != nil {
			return
		}
		pollerTimer.fd = fd
		pollerTimer.file = os.NewFile(uintptr(fd), "timerfd") // this adds a non-blocking descriptor to the poller
	}
	var setting [2]sysnum.Timespec // an itimerspec: no interval, then the time
	setTimespec(&setting[1], int64(d))
	_, _, _ = unix.RawSyscall6(sysnum.TimerfdSettime, uintptr(pollerTimer.fd), 0, uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
}
