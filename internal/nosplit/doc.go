// Package nosplit lets a loop run in a state in which Go's runtime cannot pause it. It is the only
// package that links to the runtime's internals.
//
// # Syscall state
//
// Between [Enter] and [Exit], the runtime believes that the thread is in a system call, although the thread goes on running
// Go code. This module calls that syscall state. In syscall state a thread needs no P (one of the GOMAXPROCS slots for running
// Go code), and no garbage collection stops it. Code that runs there, in whichever package, must obey these rules:
//
//   - Call Enter and Exit from the same function. Mark every function called in between go:nosplit and go:norace.
//   - Outside this module, call only syscall.RawSyscall6 and 32-bit atomics.
//   - Call nothing through an interface or a function value: the linker cannot check its frames.
//   - Keep frames few and small: the whole call chain must fit the nosplit limit of 800 bytes, even if built with -N -l.
//   - Write no pointers, and allocate nothing.
//   - Do not divide 64-bit numbers: on 32-bit machines that calls the runtime.
//
// The race detector breaks these rules by itself, so under it, and on systems
// other than Linux, the same loops run as ordinary Go.
//
// # A new Go release
//
// The runtime promises to keep the five functions that are linked here, with their signatures.
// It does not promise what they do. The tests named TestTheRuntime… check each thing that
// this module relies on, and say what is lost if it no longer holds.
package nosplit
