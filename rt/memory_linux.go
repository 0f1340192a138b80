package rt

import (
	"errors"
	"math"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// memory is the state that all callers of LockMemory share.
var memory sharedChange

// LockMemory keeps every page that the process touches in RAM, until every caller has called undo. It also loads all of the
// program's code into RAM. Memory that the program has locked by itself, with mlock or mlockall, stays locked after the undo.
//
// A page that holds a live object stays resident. A free page of the heap stays resident only under [RetainHeap]: otherwise the
// runtime discards the page, locked or not, and its next use faults. So call both functions, and write to each buffer once before
// the timed work.
//
// LockMemory returns an error if RLIMIT_MEMLOCK is finite and the process lacks CAP_IPC_LOCK, because the Go runtime would crash
// when a later allocation reached the limit. For the same reason, call undo before dropping that capability.
func LockMemory() (undo func() error, err error) {
	memory.Lock()
	defer memory.Unlock()
	if memory.holders == 0 {
		err := checkUnlimited()
		if err == nil {
			err = memory.undos.Keep(lockAll())
		}
		if err != nil {
			return nil, &SettingError{"locked memory", err, "run as root, grant CAP_IPC_LOCK or set ulimit -l unlimited"}
		}
	}
	return memory.hold(), nil
}

// lockAll locks the executable's pages at once, and every other page, present or future, when it is first used.
func lockAll() (unlock func() error, err error) {
	before := mappings()
	if futureLock() != unlocked {
		return lockTheRest(before)
	}
	// Without ONFAULT the runtime's sparse tables would take 40 MB.
	if err := unix.Mlockall(unix.MCL_CURRENT | unix.MCL_FUTURE | unix.MCL_ONFAULT); err != nil {
		return nil, err
	}
	for _, m := range before {
		// Rarely run code must not wait for the disk. A page that cannot be loaded is still locked on first use.
		if m.isCode || m.mode == lockedAtOnce {
			_ = m.lock(lockedAtOnce)
		}
	}
	return func() error { return unlockAll(before) }, nil
}

// unlockAll undoes lockAll, but keeps the program's own locks. lockAll itself adds lockedAtOnce only to
// code, so any other mapping that is lockedAtOnce now was locked by the program. The program's remaining
// locks are known only from the parameter before, which lists the mappings that lockAll found.
func unlockAll(before []mapping) error {
	if futureLock() == lockedAtOnce {
		return nil // the program has called mlockall meanwhile
	}
	programLocks := slices.Concat(
		slices.DeleteFunc(before, func(m mapping) bool { return m.mode == unlocked || (m.mode == lockedAtOnce && !m.isCode) }),
		slices.DeleteFunc(mappings(), func(m mapping) bool { return m.mode != lockedAtOnce || m.isCode }),
	)
	err := unix.Munlockall()
	for _, m := range programLocks {
		err = errors.Join(err, m.lock(m.mode))
	}
	return err
}

// lockTheRest is lockAll for a program that has called mlockall(MCL_FUTURE) itself. It goes through the mappings in all, and locks
// each one whose lock is weaker than lockAll would make it.
func lockTheRest(all []mapping) (unlock func() error, err error) {
	var u undos
	for _, m := range all {
		mode := lockedOnFault
		if m.isCode {
			mode = lockedAtOnce
		}
		if m.mode >= mode {
			continue
		}
		u = append(u, func() error { return m.lock(m.mode) })
		if err := m.lock(mode); err != nil {
			return nil, errors.Join(err, u.Run())
		}
	}
	return u.Run, nil
}

// checkUnlimited returns an error if RLIMIT_MEMLOCK limits the process. It tries to make a locked mapping that exceeds the limit.
// Reading the capability is not enough: in a user namespace, CAP_IPC_LOCK is shown but has no effect.
func checkUnlimited() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit); err != nil {
		return err
	}
	if limit.Cur > math.MaxInt/2 {
		return nil
	}
	probe, err := unix.Mmap(-1, 0, int(limit.Cur)+os.Getpagesize(), unix.PROT_NONE,
		unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE|unix.MAP_LOCKED)
	if errors.Is(err, unix.EAGAIN) {
		return unix.EPERM
	}
	if err != nil {
		return err
	}
	return unix.Munmap(probe)
}
