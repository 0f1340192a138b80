// Package isolate runs a [ticker.Loop] in a child process of the same binary, where
// the program's garbage collection and goroutines cannot delay the loop.
//
// [Define] a job at package level, call [Main] first in main, and [Job.Start] it.
// The job's setup function runs in the child, and adds tasks to [Child.Loop].
//
// The two processes share no variables. Values of two types without pointers, In and
// Out, pass through shared memory, in two ways:
//
//	Send and Receive   a ring: every value, in order
//	Set and Latest     a slot: the newest value, such as a set point
//
// The child runs the program's init functions, but nothing that follows Main. It collects
// no garbage until its job has allocated tens of megabytes.
// When its parent dies, it runs the functions given to [Child.Defer] and ends within 5 s.
//
// On a virtual clock, and on systems other than Linux, the job runs in the calling process.
package isolate
