//go:build !linux || race

package nosplit

// Detached is false: this build is under the race detector or not for Linux, so it has no syscall state (see the package comment).
// Code between Enter and Exit runs as ordinary Go, and a garbage collection can stop it.
const Detached = false

// Enter does nothing in this build.
func Enter() {}

// HandOver does nothing in this build.
func HandOver() {}

// Exit does nothing in this build.
func Exit() {}
