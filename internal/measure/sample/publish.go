package sample

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// publish and fetch are a seqlock. They copy 4 bytes at a time, since the rules of package nosplit allow only 32-bit atomics.

// publish copies size bytes, which must hold no pointers, from src to dst, where readers can fetch them. There is one writer, and
// it never waits: seq is odd while it writes.
//
//go:nosplit
//go:norace
func publish(seq *uint32, dst, src unsafe.Pointer, size uintptr) {
	atomic.StoreUint32(seq, *seq+1)
	for i := uintptr(0); i < size; i += 4 {
		atomic.StoreUint32((*uint32)(unsafe.Add(dst, i)), *(*uint32)(unsafe.Add(src, i)))
	}
	atomic.StoreUint32(seq, *seq+1)
}

// fetch returns a consistent copy of the value last published at src. It retries while the writer is changing the value.
func fetch[T any](seq *uint32, src *T) (v T) {
	for {
		before := atomic.LoadUint32(seq)
		for i := uintptr(0); i < unsafe.Sizeof(v); i += 4 {
			*(*uint32)(unsafe.Add(unsafe.Pointer(&v), i)) = atomic.LoadUint32((*uint32)(unsafe.Add(unsafe.Pointer(src), i)))
		}
		if before&1 == 0 && atomic.LoadUint32(seq) == before {
			return v
		}
		runtime.Gosched()
	}
}
