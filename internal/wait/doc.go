// Package wait waits precisely: it sleeps until shortly before a deadline, and spins for the rest.
//
// There are four ways to wait, for four kinds of caller:
//
//   - A [Timer] serves an ordinary goroutine, as Go's timers do, and holds no thread.
//   - A [ShortSleeper] blocks the goroutine's thread for a short sleep. It stays precise while other goroutines keep every P
//     busy, where a Timer waits for a time slice to end. In an idle program it takes half the CPU time of a Timer.
//   - A [Waiter] serves a thread that runs Go code between its waits. It also watches descriptors.
//   - A [Sleeper] serves a loop that stays in syscall state. That loop waits for other
//     goroutines at a [Gate], and a [Guard] forces the loop to sleep if it holds its CPU too long.
//
// A P is one of the runtime's GOMAXPROCS slots for running Go code. In syscall state a thread runs without needing a P, and
// no garbage collection stops it: see package nosplit.
//
// The busy-wait (spin) at the end of a wait is called its tail. A [Tail] decides when the sleep ends and the spin begins.
//
// Times are nanoseconds on CLOCK_MONOTONIC unless stated. Functions marked go:nosplit
// run in syscall state, under the rules of package nosplit.
package wait
