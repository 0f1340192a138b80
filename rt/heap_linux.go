package rt

import (
	"errors"

	"golang.org/x/sys/unix"
)

// heap is the state that all callers of RetainHeap share.
var heap struct {
	sharedChange
	ballast *ballast
}

// RetainHeap keeps Go's runtime from returning free heap pages to the kernel, until every caller has called undo. Returning a page
// interrupts every CPU that runs one of the process's threads, and the page faults when it is used again, even under [LockMemory].
//
// The first write to a page that has only been read interrupts the same CPUs. So RetainHeap also writes to the heap's pages, and to
// 12 MiB or more of free pages. Call it after the program has allocated its buffers. To avoid such interrupts, RetainHeap also turns
// transparent huge pages off.
//
// No page is returned as long as the heap stays below any memory limit, and shrinks from its peak by no more than 25 MB plus a
// tenth.
//
// RetainHeap works by adding 256 MiB to the heap. That memory shows in the runtime's statistics, but is never touched and takes no
// RAM. RetainHeap adjusts GOGC and the memory limit to make up for it, so the collector runs no more often than before. The call
// itself runs a few collections, and its undo starts one.
//
// The last undo restores the GOGC and the memory limit that the first call found. If the program changes either setting in between,
// its change lasts until that undo. If the program reads them in between, it gets the adjusted values: do not write those values
// back after the undo.
func RetainHeap() (undo func() error, err error) {
	heap.Lock()
	defer heap.Unlock()
	if heap.holders == 0 {
		if err := checkRoomForBallast(); err != nil {
			return nil, err
		}
		disableHugePages(&heap.undos)
		heap.ballast = newBallast()
		heap.undos = append(heap.undos, heap.ballast.drop)
	}
	prefault(heap.ballast.ranges())
	return heap.hold(), nil
}

// checkRoomForBallast fails if allocating the ballast would crash the runtime, or would take real memory.
func checkRoomForBallast() error {
	const setting = "a retained heap"
	if futureLock() == lockedAtOnce {
		return &SettingError{setting, errors.New("the program's own mlockall would fill it"), "add MCL_ONFAULT, or use rt.LockMemory"}
	}
	// Try twice the ballast's size, so that the program has room left as well.
	for range 2 * ballastSize / ballastPieceSize {
		piece, err := unix.Mmap(-1, 0, ballastPieceSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		if err != nil {
			return &SettingError{setting, err, "allow 512 MiB more address space: see ulimit -v and -d, and vm.overcommit_memory"}
		}
		defer func() { _ = unix.Munmap(piece) }()
	}
	return nil
}

// disableHugePages turns transparent huge pages off, and pushes the undo onto u. It does nothing if the process has turned them off
// already, or if the kernel refuses.
func disableHugePages(u *undos) {
	disabled, err := unix.PrctlRetInt(unix.PR_GET_THP_DISABLE, 0, 0, 0, 0)
	if err == nil && disabled == 0 && unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0) == nil {
		*u = append(*u, func() error { return unix.Prctl(unix.PR_SET_THP_DISABLE, 0, 0, 0, 0) })
	}
}
