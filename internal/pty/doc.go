// Package pty opens pseudo-terminals, for the examples, tests and benchmarks. It needs Linux.
package pty
