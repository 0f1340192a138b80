//go:build linux && !race

package nosplit

import _ "unsafe" // for go:linkname

// Detached is true: in this build, [Enter] detaches the calling thread from Go's scheduler until [Exit]. The runtime then treats the
// thread as being in a system call, so no garbage collection stops it. That is syscall state, and the package comment has its rules.
// Detached is false under the race detector and on other systems, where these functions do nothing.
const Detached = true

// Enter, HandOver and Exit are linked directly to the runtime's functions. Wrappers would not work: the runtime records
// the caller's stack frame on entry, and that frame must still exist on exit.

// Enter puts the calling thread into syscall state. The thread keeps its P (its slot for running Go code), but the runtime takes the
// P away if the thread stays in that state for long.
//
//go:linkname Enter runtime.entersyscall
func Enter()

// HandOver is like Enter, but gives the P to another thread at once.
//
//go:linkname HandOver runtime.entersyscallblock
func HandOver()

// Exit takes the calling thread out of syscall state. If the thread has lost its P, Exit waits for one.
//
//go:linkname Exit runtime.exitsyscall
func Exit()
