// Package wait waits precisely: it sleeps until shortly before a deadline, and spins for the rest.
//
// There are four ways to wait, for four kinds of caller:
//
//   - A [Timer] serves an ordinary goroutine, as Go's timers do, and holds no thread.
//   - A [Napper] serves a goroutine for which it pays to block a thread briefly. Beside goroutines that keep every P
//     busy it stays precise, where a Timer waits for a time slice to end. In an idle program it takes half the CPU time.
//   - A [Waiter] serves a thread that runs Go code between its waits. It also watches descriptors.
//   - A [Sleeper] serves a loop that stays in syscall state. Such a loop waits for other
//     goroutines at a [Gate], and a [Guard] makes it rest.
//
// A [Tail] decides when the sleep ends and the spin begins.
//
// Times are nanoseconds on CLOCK_MONOTONIC unless stated. What is marked go:nosplit
// runs in syscall state, under the rules of package nosplit.
package wait
