package engine

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// settingsScratch is what the kernel writes to. In syscall state that must be on the heap.
type settingsScratch struct{ attr unix.SchedAttr }

//go:nosplit
//go:norace
func (k *settingsScratch) read(to *ThreadSettings, pinned bool) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_SCHED_GETATTR, 0, uintptr(unsafe.Pointer(&k.attr)), unix.SizeofSchedAttr, 0, 0, 0)
	to.Policy = k.attr.Policy
	to.Priority = k.attr.Priority
	to.Nice = k.attr.Nice
	to.CPU = None
	to.Slack = None
	if pinned {
		_, _, _ = syscall.RawSyscall6(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&to.CPU)), 0, 0, 0, 0, 0)
		slack, _, _ := syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_GET_TIMERSLACK, 0, 0, 0, 0, 0)
		to.Slack = int64(slack)
	}
}
