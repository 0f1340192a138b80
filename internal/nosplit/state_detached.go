//go:build linux && !race

package nosplit

import _ "unsafe" // for go:linkname

// Detached says whether this build uses syscall state.
const Detached = true

// These are the runtime's own functions, and not wrappers, because the runtime records their caller's frame.

// Enter enters syscall state. The runtime takes the thread's P if the thread stays there for long.
//
//go:linkname Enter runtime.entersyscall
func Enter()

// HandOver is Enter, but gives up the P at once.
//
//go:linkname HandOver runtime.entersyscallblock
func HandOver()

// Exit leaves syscall state, and waits for a P if the thread has lost its own.
//
//go:linkname Exit runtime.exitsyscall
func Exit()
