package nosplit

import "unsafe"

// Now returns the time on CLOCK_MONOTONIC in nanoseconds, read through the vDSO. Package time gives that reading only with an offset
// subtracted, and clock_gettime as a system call costs several times as much.
//
//go:linkname Now runtime.nanotime
func Now() int64

// Copy copies size bytes, which must hold no pointers. The built-in copy is not safe in syscall state: under a sanitiser it calls
// code that may grow the stack.
//
//go:linkname Copy runtime.memmove
//go:noescape
func Copy(to, from unsafe.Pointer, size uintptr)
