package sched

import (
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

const minNice = -20

// RaisePriority locks the calling goroutine to its thread and sets that thread to nice -20, until the goroutine calls undo. If the
// kernel refuses, nothing changes. Threads that Go starts meanwhile do not inherit the nice value, because the runtime never clones
// a locked thread.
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

// RaiseAllPriorities moves each of the process's threads that is at nice 0 to nice -20, if the kernel allows that,
// until undo is called. No thread or process that they start inherits the nice value.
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
				_ = unix.SchedSetAttr(tid, &unix.SchedAttr{}, 0) // lowering a priority needs no privilege
			}
		}
	}
}
