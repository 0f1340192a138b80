package isolate

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// parentMonitor tells a child that its parent is gone, and makes sure that the child then ends.
var parentMonitor struct {
	gone     chan struct{} // closed when the parent is gone
	watchdog watchdog
}

// onParentGone stops the job, and kills this process after gracePeriod.
var onParentGone = sync.OnceFunc(func() {
	time.AfterFunc(gracePeriod, func() { _ = unix.Kill(unix.Getpid(), unix.SIGKILL) }) // in case the watchdog has no timer
	close(parentMonitor.gone)
})

// monitorParent starts to monitor the process whose PID is parent. When the parent is gone, this process has gracePeriod to end cleanly.
// It must be called on the main thread, where package variables are initialised.
func monitorParent(parent int) {
	parentMonitor.gone = make(chan struct{})

	// The pipe hangs up when the parent ends or calls exec.
	// A fork of the parent may hold that pipe open, so a pidfd is polled too.
	process, err := unix.PidfdOpen(parent, 0)
	if err != nil {
		process = -1 // before Linux 5.3; poll skips it
	}
	parentMonitor.watchdog.prepare([2]unix.PollFd{{Fd: requestsFD}, {Fd: int32(process), Events: unix.POLLIN}}, gracePeriod)

	started := make(chan struct{})
	go func() {
		close(started)
		if parentMonitor.watchdog.wait() {
			onParentGone()
		}
	}()
	<-started

	// Until now the parent-death signal was SIGKILL. From here on it is SIGCONT, so that a stopped process
	// resumes and can end cleanly.
	_ = unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGCONT), 0, 0, 0)
}
