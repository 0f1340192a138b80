package rt

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var memory struct {
	sync.Mutex
	holders int
}

// LockMemory keeps every page that the process touches in RAM, and loads the
// program's code, until each caller has undone it.
//
// It refuses to work under a finite RLIMIT_MEMLOCK without CAP_IPC_LOCK, because
// the Go runtime dies when a later allocation reaches the limit. For the same
// reason, undo it before dropping that capability.
func LockMemory() (undo func() error, err error) {
	memory.Lock()
	defer memory.Unlock()
	if memory.holders == 0 {
		err := checkUnlimited()
		if err == nil {
			// Without ONFAULT the runtime's sparse tables would take 40 MB.
			err = unix.Mlockall(unix.MCL_CURRENT | unix.MCL_FUTURE | unix.MCL_ONFAULT)
		}
		if err != nil {
			return nil, &SettingError{"locked memory", err, "run as root, grant CAP_IPC_LOCK or set ulimit -l unlimited"}
		}
		loadCode()
	}
	memory.holders++
	return (&undos{func() error {
		memory.Lock()
		defer memory.Unlock()
		if memory.holders--; memory.holders > 0 {
			return nil
		}
		return unix.Munlockall()
	}}).Run, nil
}

// checkUnlimited asks for a locked mapping past the limit. Reading the
// capability would not do: in a user namespace it shows but does not count.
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

// loadCode faults in the executable's mappings, so that rarely run code never
// waits for the disk. A page that it cannot load is still locked on first use.
func loadCode() {
	exe, _ := os.Executable()
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		var from, to uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &from, &to); err == nil && strings.HasSuffix(line, " "+exe+"\n") {
			_, _, _ = unix.Syscall(unix.SYS_MLOCK, from, to-from, 0)
		}
	}
}
