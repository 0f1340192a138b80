// Package sched tells a thread how the kernel schedules it: with which [Settings], whether
// somebody has changed them, and how long it has waited in the [RunQueue].
//
// Nothing here interrupts the thread's CPU, and reading allocates nothing.
// Functions marked go:nosplit may run in syscall state, under the rules of package nosplit.
package sched

// None stands for a number that is not known.
const None = -1
