package sched

import (
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

const minNice = -20

// RaisePriority gives the calling goroutine a thread of its own at nice -20, if the kernel allows that, until it calls undo.
// Threads that Go starts meanwhile do not inherit the nice value, because the runtime never clones a locked thread.
func RaisePriority() (undo func()) {
	runtime.LockOSThread()
	var before Settings
	before.ReadPolicy()
	if before.Policy == NoPolicy || unix.Setpriority(unix.PRIO_PROCESS, self, minNice) != nil {
		runtime.UnlockOSThread()
		return func() {}
	}
	return func() {
		if unix.Setpriority(unix.PRIO_PROCESS, self, int(before.Nice)) == nil { // otherwise the thread ends with the goroutine
			runtime.UnlockOSThread()
		}
	}
}

// RaiseAllPriorities puts every thread that is now at nice 0 at nice -20, as far as the kernel allows, until undo is called.
// No thread or process that they start inherits the nice value.
func RaiseAllPriorities() (undo func()) {
	var raised []int
	tasks, _ := os.ReadDir("/proc/self/task") // on an error, no thread is changed
	for _, task := range tasks {
		tid, _ := strconv.Atoi(task.Name())
		attr, err := unix.SchedGetAttr(tid, 0)
		if err == nil && attr.Policy == unix.SCHED_NORMAL && attr.Nice == 0 && attr.Flags == 0 &&
			unix.SchedSetAttr(tid, &unix.SchedAttr{Nice: minNice, Flags: unix.SCHED_FLAG_RESET_ON_FORK}, 0) == nil {
			raised = append(raised, tid)
		}
	}
	return func() {
		for _, tid := range raised {
			if unix.Tgkill(unix.Getpid(), tid, 0) == nil { // the thread is still ours: its ID was not reused by another process
				_ = unix.SchedSetAttr(tid, &unix.SchedAttr{}, 0) // to lower a priority needs no privilege
			}
		}
	}
}
