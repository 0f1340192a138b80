package rt

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/sysnum"
)

// This file writes to pages ahead of their use, for RetainHeap. If a fresh page is read before it is written, the kernel maps
// its shared zero page there. The first write replaces the zero page, which interrupts every CPU that runs one of the
// process's threads. Go code often reads a page before it writes to it, because a nil check is a read.

// growHeap allocates and writes about the given number of bytes, which become free heap pages at the next collection. It keeps spans
// of every size class alive through two collections, so that the runtime builds its span lists now.
func growHeap(bytes int64) {
	const (
		maxSmallSize = 32 << 10 // larger objects have no size class
		perSize      = 20 << 10 // bytes per size; more than most spans hold, so that some spans are full and some are not
		word         = int(unsafe.Sizeof(uintptr(0)))
	)
	var kept []any
	for size := word; size <= maxSmallSize; size += max(word, size/16/word*word) {
		plain := make([][]byte, perSize/size+1)
		pointers := make([][]*byte, perSize/size+1)
		for i := range plain {
			plain[i] = make([]byte, size)
			pointers[i] = make([]*byte, size/word)
		}
		kept = append(kept, plain, pointers)
		bytes -= int64(2 * len(plain) * size)
	}
	rest := make([]byte, max(bytes, 0))
	clear(rest)
	runtime.GC()
	runtime.GC()
	runtime.KeepAlive(kept)
	runtime.KeepAlive(rest)
}

// prefault writes to the process's own pages that are in use or likely to be used next.
// It skips the ranges in excluded, which are in ascending order.
func prefault(excluded []mapping) {
	const maxMappingSize = 1 << 30 // 1 GiB; a larger mapping would take too long, and is left to the program
	for _, m := range mappings() {
		if !m.isData || m.to-m.from > maxMappingSize {
			continue
		}
		for _, s := range excluded {
			if s.from < m.to && s.to > m.from {
				prefaultRange(m.from, s.from)
				m.from = s.to
			}
		}
		prefaultRange(m.from, m.to)
	}
}

// prefaultRange writes to the pages between the addresses from and to. In a long run of pages that are not resident, as in a sparse
// table, it writes only to the first pages.
func prefaultRange(from, to uintptr) {
	const (
		maxUnusedSize = 4 << 20   // the longest non-resident run that is written in full; the heap grows in steps of this size
		unusedPrefix  = 256 << 10 // how much of a longer run is written; the runtime's metadata grows in steps of this size
	)
	if from >= to {
		return
	}
	page := uintptr(os.Getpagesize())
	resident := make([]byte, (to-from)/page)
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, from, to-from, uintptr(unsafe.Pointer(&resident[0]))); errno != 0 {
		return
	}
	for first := 0; first < len(resident); {
		end := first
		for end < len(resident) && resident[end]&1 == resident[first]&1 {
			end++
		}
		size := uintptr(end-first) * page
		if resident[first]&1 == 0 && size > maxUnusedSize {
			size = unusedPrefix
		}
		writePages(from+uintptr(first)*page, size)
		first = end
	}
}

// writePages makes the kernel fault in size bytes at address from, as a write would. It changes no
// byte, and is safe even if the pages have been unmapped.
func writePages(from, size uintptr) {
	if _, _, errno := unix.Syscall(unix.SYS_MADVISE, from, size, unix.MADV_POPULATE_WRITE); errno == unix.EINVAL {
		addZeroToPages(from, size)
	}
}

// addZeroToPages atomically adds 0 to a word of each page. It is for Linux before 5.14, which lacks MADV_POPULATE_WRITE.
func addZeroToPages(from, size uintptr) {
	const (
		wakeOp  = 5 | 128 // FUTEX_WAKE_OP, private to the process
		addZero = 1 << 28 // FUTEX_OP_ADD, of 0
	)
	for at := from; at < from+size; at += uintptr(os.Getpagesize()) {
		_, _, _ = unix.Syscall6(sysnum.Futex, at, wakeOp, 0, 0, at, addZero)
	}
}
