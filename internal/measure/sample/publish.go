package sample

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// publish and fetch are a seqlock. They copy 4 bytes at a time, since syscall state allows only 32-bit atomics.

// publish copies size bytes, which must hold no pointers, from from to to, where readers can fetch them.
// There is one writer, and it never waits: seq is odd while it writes.
//
//go:nosplit
//go:norace
func publish(seq *uint32, to, from unsafe.Pointer, size uintptr) {
	atomic.StoreUint32(seq, *seq+1)
	for i := uintptr(0); i < size; i += 4 {
		atomic.StoreUint32((*uint32)(unsafe.Add(to, i)), *(*uint32)(unsafe.Add(from, i)))
	}
	atomic.StoreUint32(seq, *seq+1)
}

// fetch returns a whole copy of what was last published at from.
func fetch[T any](seq *uint32, from *T) (v T) {
	for {
		before := atomic.LoadUint32(seq)
		for i := uintptr(0); i < unsafe.Sizeof(v); i += 4 {
			*(*uint32)(unsafe.Add(unsafe.Pointer(&v), i)) = atomic.LoadUint32((*uint32)(unsafe.Add(unsafe.Pointer(from), i)))
		}
		if before&1 == 0 && atomic.LoadUint32(seq) == before {
			return v
		}
		runtime.Gosched()
	}
}
