//go:build race

package testenv

// Race says whether the race detector is on. With it on, nothing runs in syscall state (see package nosplit).
const Race = true
