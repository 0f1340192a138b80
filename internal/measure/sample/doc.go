// Package sample takes samples on a timing thread, and carries them to their reader.
//
// A [Sampler] sleeps until each deadline of a grid, and a [GapMeter] polls a clock. Either
// pushes a [Sample] into a [Ring], and never allocates, locks or formats. In each cycle a
// thread may also do some [Work], and use an [Observer], a [SettingsCheck], a [BreakTrigger] and an [SMICounter].
//
// Times are nanoseconds on CLOCK_MONOTONIC unless stated. Functions marked go:nosplit run while Go's runtime treats the
// thread as being in a system call ("syscall state"), and must obey the rules of package nosplit.
package sample
