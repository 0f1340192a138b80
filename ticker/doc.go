// Package ticker runs work on a schedule that does not drift.
//
// A tick is one call of the work, and its deadline is the time at which it is due. Deadlines are whole multiples of the period,
// however late the previous tick was, so two processes with the same rate tick together.
//
// [Ticks] and [Chan] take the place of time.Ticker. They run on ordinary goroutines, and change nothing in their process.
//
// [Run] calls one function at one rate, and a [Loop] runs many tasks. Both use a thread of their own, which driving a device
// requires. The thread sleeps until [Loop.Spin] before each deadline, and then spins (busy-waits); a larger Spin costs more CPU.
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
// A tick is never early, every deadline is either served by a call or counted as missed, and a Loop does not allocate. How late a
// tick can be depends on the machine and on the rest of the program: measure that with package jitter.
package ticker
