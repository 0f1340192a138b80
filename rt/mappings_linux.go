package rt

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A lockMode says how a mapping is locked in RAM. A higher mode is a stronger lock.
type lockMode int

const (
	unlocked      lockMode = iota
	lockedOnFault          // each page is locked when it is first used (MLOCK_ONFAULT)
	lockedAtOnce           // every page is faulted in and locked at once
)

// A mapping is a range of the process's addresses.
type mapping struct {
	from, to uintptr // the first address, and the address after the last
	mode     lockMode
	isCode   bool // the mapping is backed by the program's executable
	isData   bool // the mapping is private and writable, and either anonymous or backed by the executable
}

// mappings lists the process's mappings. It returns none without /proc.
func mappings() (all []mapping) {
	exe, _ := os.Executable()
	text, _ := os.ReadFile("/proc/self/smaps")
	for line := range strings.Lines(string(text)) {
		first, rest, _ := strings.Cut(line, " ")
		if low, high, ok := strings.Cut(first, "-"); ok {
			from, _ := strconv.ParseUint(low, 16, 64)
			to, _ := strconv.ParseUint(high, 16, 64)
			m := mapping{from: uintptr(from), to: uintptr(to), isCode: strings.HasSuffix(line, " "+exe+"\n")}
			m.isData = strings.HasPrefix(rest, "rw-p") && (m.isCode || !strings.Contains(rest, "/"))
			all = append(all, m)
		} else if first == "VmFlags:" && len(all) > 0 {
			all[len(all)-1].mode = modeOf(strings.Fields(rest))
		}
	}
	return all
}

// modeOf returns the lock mode that flags, the VmFlags of a mapping in smaps, show.
func modeOf(flags []string) lockMode {
	switch {
	case !slices.Contains(flags, "lo"):
		return unlocked
	case slices.Contains(flags, "lf") || slices.Contains(flags, "??"): // older kernels print lf as ??
		return lockedOnFault
	}
	return lockedAtOnce
}

// futureLock returns how new mappings are locked, as set by mlockall(MCL_FUTURE). The only way to find out is to make a mapping.
func futureLock() lockMode {
	probe, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return unlocked
	}
	defer func() { _ = unix.Munmap(probe) }()
	var resident byte
	_, _, _ = unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&probe[0])), uintptr(len(probe)), uintptr(unsafe.Pointer(&resident)))
	switch {
	case !errors.Is(unix.Madvise(probe, unix.MADV_DONTNEED), unix.EINVAL): // locked pages give EINVAL
		return unlocked
	case resident&1 == 0:
		return lockedOnFault
	}
	return lockedAtOnce
}

// lock locks or unlocks m, as mode says. It returns nil if m has been unmapped, or cannot be accessed.
func (m mapping) lock(mode lockMode) error {
	const onFault = 1 // MLOCK_ONFAULT
	trap := uintptr(unix.SYS_MLOCK)
	flags := uintptr(0)
	switch mode {
	case unlocked:
		trap = unix.SYS_MUNLOCK
	case lockedOnFault:
		trap = unix.SYS_MLOCK2
		flags = onFault
	case lockedAtOnce:
	}
	if _, _, errno := unix.Syscall(trap, m.from, m.to-m.from, flags); errno != 0 && errno != unix.ENOMEM {
		return fmt.Errorf("change the lock on memory at %#x: %w", m.from, errno)
	}
	return nil
}
