// Package ticker runs work on a schedule that does not drift.
//
// Ticks are due on whole multiples of the period, however late the previous one
// was, so two processes with one rate tick together.
//
// [Ticks] and [Chan] take the place of time.Ticker. They run on ordinary goroutines, and change nothing in their process.
//
// [Run] serves one rate, and a [Loop] many tasks, on a thread of its own, as driving a device needs. The thread sleeps
// until [Loop.Spin] before each deadline and spins for the remainder; a larger Spin costs more CPU.
//
// [Sleep] is one precise wait.
//
// # Overruns
//
// With a 10 ms period, if the tick due at 10 works until 35, calls start at:
//
//	CatchUp 0   10  35     40  50    the tick due at 20 is counted in Missed
//	CatchUp 1   10  35 35  40  50    none is lost; two are late
//
// # Guarantees
//
// A tick is never early, every deadline is either served or counted as missed,
// and a Loop does not allocate. How late a tick can be depends on the machine
// and on the rest of the program: measure that with package jitter.
package ticker
