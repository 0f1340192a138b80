// Package sysnum names the Linux system calls that take 64-bit times, which
// have other numbers on 32-bit machines (since Linux 5.1).
package sysnum

// Timespec is the kernel's __kernel_timespec.
type Timespec struct{ Sec, Nsec int64 }
