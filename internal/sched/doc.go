// Package sched reads how the kernel schedules a thread: the thread's [Settings], any [Change] to them, and how long
// the thread has waited in the [RunQueue]. It can also give threads the highest priority of an ordinary task.
//
// Nothing here interrupts the thread's CPU, and reading allocates nothing.
// Functions marked go:nosplit may run in syscall state, under the rules of package nosplit.
package sched

// None stands for a number that is not known.
const None = -1
