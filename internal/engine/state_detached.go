//go:build linux && !race

package engine

// detached says whether this build uses syscall state.
const detached = true
