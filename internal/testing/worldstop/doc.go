// Package worldstop makes Go's runtime stop the world, to test that a loop in syscall state (see package nosplit) keeps running
// meanwhile. It needs Linux.
package worldstop
