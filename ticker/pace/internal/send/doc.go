// Package send is the thread of a pace.Queue: it writes messages to a descriptor, each at its time.
//
// Goroutines push each [Message] into a [MessageList] of a [Sender]. When the thread has finished with the message, they
// reap it: they read its result and free it (producer.go). The Sender's thread waits for the earliest message, and writes
// it to an [Output] (sender.go).
//
// Times are nanoseconds on CLOCK_MONOTONIC, or on the virtual clock of [Sender.Step]. Functions marked go:nosplit run in
// syscall state: the Go runtime regards the goroutine as being in a system call. They follow the rules of package nosplit.
package send
