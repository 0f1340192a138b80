// Package takt is the root of a module for running work at precise times, and
// for measuring how well a machine keeps them. It has no code of its own.
//
// The packages form rooms, and each imports only those below it:
//
//	cmd/jitter         the command: flags in, exit code out
//	internal/...       what only the command needs
//	jitter             measuring
//	internal/machine   facts from /proc and /sys
//	ticker             scheduling
//	internal/engine    waiting precisely; the only room that enters syscall state
//	rt                 the kernel: time, sleeping, threads, memory, idle states
//	internal/grid      deadline arithmetic
//	internal/sysnum    system call numbers
//	internal/units     durations as text
//
// The rooms up to ticker link nothing but the standard library and
// golang.org/x/sys. The benchmark is a module of its own, in bench, so that
// the peers it runs stay out of go.mod.
package takt
