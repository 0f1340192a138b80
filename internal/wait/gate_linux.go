package wait

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/sysnum"
)

const (
	futexWait = 128 // FUTEX_WAIT_PRIVATE
	futexWake = 129 // FUTEX_WAKE_PRIVATE
)

// Open opens the gate. Any goroutine may call it.
//
//go:nosplit
//go:norace
func (g *Gate) Open() {
	if atomic.SwapUint32(&g.open, 1) == 0 {
		_, _, _ = syscall.RawSyscall6(sysnum.Futex, uintptr(unsafe.Pointer(&g.open)), futexWake, 1, 0, 0, 0)
	}
}

// Await sleeps, in syscall state, until the gate is open.
//
//go:nosplit
//go:norace
func (g *Gate) Await() {
	for !g.IsOpen() {
		_, _ = nosplit.Syscall(sysnum.Futex, uintptr(unsafe.Pointer(&g.open)), futexWait, 0, 0)
	}
}

// AwaitBriefly sleeps until the gate is open, or for a millisecond at most. Unlike Await, it is for ordinary Go code.
func (g *Gate) AwaitBriefly() {
	timeout := sysnum.Timespec{Nsec: 1e6}
	_, _, _ = syscall.Syscall6(sysnum.Futex, uintptr(unsafe.Pointer(&g.open)), futexWait, 0, uintptr(unsafe.Pointer(&timeout)), 0, 0)
}
