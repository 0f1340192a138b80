//go:build linux && (amd64 || 386)

package sample

import (
	"syscall"
	"unsafe"
)

// msrSMICount is the number of the register MSR_SMI_COUNT, which is also its offset in the msr device.
const msrSMICount = 0x34

//go:nosplit
//go:norace
func (c *SMICounter) read() {
	const size = unsafe.Sizeof(c.register)
	n, _, errno := syscall.RawSyscall6(syscall.SYS_PREAD64, c.fd, uintptr(unsafe.Pointer(&c.register)), size, msrSMICount, 0, 0)
	if errno != 0 {
		c.failure = errno
	} else if n != size {
		c.failure = syscall.EIO
	}
}
