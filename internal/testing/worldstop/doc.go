// Package worldstop stops the world, to test that a loop in syscall state goes on. It needs Linux.
package worldstop
