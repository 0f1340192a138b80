package machine

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// currentCPU returns the CPU that the caller is on, or -1.
func currentCPU() int {
	cpu := int32(-1)
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0)
	return int(cpu)
}
