// Package nosplit lets a loop run where Go's runtime cannot hold it up. It is the only
// package that links to the runtime's internals.
//
// # Syscall state
//
// Between [Enter] and [Exit] a thread needs no P, and no collection stops it.
// Code that runs there, in whichever package, must obey these rules:
//
//   - Enter and exit from one frame. Everything called is nosplit and norace.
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
