package wait

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// modeChanges keeps a write from mistaking another write's temporary O_NONBLOCK for the descriptor's own mode.
var modeChanges struct {
	sync.Mutex
	count atomic.Uint64 // incremented before O_NONBLOCK is set and after the mode is restored, so it is odd in between
}

// writeNow writes p to the pipe or terminal fd without waiting. A descriptor shares its blocking mode with all its duplicates, in other
// processes too. Writes to those duplicates could fail if the mode changed, so changing the mode is the last resort.
func writeNow(fd int, p []byte) (int, error) {
	before := modeChanges.count.Load()
	mode, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	isOwnMode := before%2 == 0 && modeChanges.count.Load() == before
	switch {
	case err != nil:
		return 0, err
	case mode&unix.O_ACCMODE == unix.O_RDONLY:
		return 0, unix.EBADF
	case isOwnMode && mode&unix.O_NONBLOCK != 0:
		return unix.Write(fd, p)
	}
	const currentOffset = -1
	n, err := unix.Pwritev2(fd, [][]byte{p}, currentOffset, unix.RWF_NOWAIT) // unnamed pipes support RWF_NOWAIT since Linux 6.4
	if !errors.Is(err, unix.EOPNOTSUPP) && !errors.Is(err, unix.ENOSYS) {
		return n, err
	}
	if private, ok := reopen(fd); ok {
		defer unix.Close(private)
		return unix.Write(private, p)
	}
	return writeInChangedMode(fd, p)
}

// reopen returns a new, non-blocking descriptor for the pipe or pseudo-terminal slave fd. ok is false if that fails, and for any
// other kind of file: opening another device can have side effects, such as creating a terminal or changing a modem's lines.
func reopen(fd int) (private int, ok bool) {
	const slaveMajor = 136
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return 0, false
	}
	kind := stat.Mode & unix.S_IFMT
	isSlave := kind == unix.S_IFCHR && unix.Major(uint64(stat.Rdev)) == slaveMajor
	if kind != unix.S_IFIFO && !isSlave {
		return 0, false
	}
	private, err := unix.Open("/proc/self/fd/"+strconv.Itoa(fd), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	return private, err == nil
}

// writeInChangedMode sets O_NONBLOCK on fd, writes p, and restores the mode.
func writeInChangedMode(fd int, p []byte) (int, error) {
	modeChanges.Lock()
	defer modeChanges.Unlock()
	modeChanges.count.Add(1)
	defer modeChanges.count.Add(1)
	mode, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil {
		return 0, err
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, mode|unix.O_NONBLOCK); err != nil {
		return 0, err
	}
	defer unix.FcntlInt(uintptr(fd), unix.F_SETFL, mode) //nolint:errcheck // the same call has just succeeded
	return unix.Write(fd, p)
}
