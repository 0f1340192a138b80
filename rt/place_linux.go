package rt

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/procs"
)

// process holds the changes that the process's threads share.
var process struct {
	sync.Mutex
	placement
}

func place(c Config, u *undos) error {
	if len(c.CPUs) == 0 && !c.Exclusive {
		return nil
	}
	return addClaim(&claim{tid: unix.Gettid(), cpus: c.CPUs.sorted(), exclusive: c.Exclusive}, u)
}

// Confine keeps the process's threads on cpus until undone, except for pinned threads. Meanwhile GOMAXPROCS stays as
// it is: otherwise the runtime would lower it a second later, which stops the world and interrupts every CPU that runs a thread.
func Confine(cpus CPUSet) (undo func() error, err error) {
	if len(cpus) == 0 {
		return nil, errors.New("cannot confine the process to no CPU")
	}
	if err := (Config{CPUs: cpus}).Validate(); err != nil {
		return nil, err
	}
	var u undos
	if err := addClaim(&claim{cpus: cpus.sorted()}, &u); err != nil {
		return nil, err
	}
	return u.Run, nil
}

// Reserve keeps the process's threads off cpus until undone, to leave them to another
// process. It chooses and refuses CPUs as [Config.Exclusive] does, and returns the chosen CPUs as
// reserved. Meanwhile GOMAXPROCS stays as it is, as under [Confine].
func Reserve(cpus CPUSet) (reserved CPUSet, undo func() error, err error) {
	if err := (Config{CPUs: cpus}).Validate(); err != nil {
		return nil, nil, err
	}
	c := &claim{tid: noThread, cpus: cpus.sorted(), exclusive: true}
	var u undos
	if err := addClaim(c, &u); err != nil {
		return nil, nil, err
	}
	return slices.Clone(c.cpus), u.Run, nil
}

// InheritedCPUs returns the CPUs that the process runs on, apart from the
// changes that this package has made.
func InheritedCPUs() (CPUSet, error) {
	process.Lock()
	defer process.Unlock()
	if len(process.claims) > 0 {
		return slices.Clone(process.base), nil
	}
	return affinity(os.Getpid())
}

// AllowedCPUs returns the CPUs that a thread can be pinned to: those online and
// in the process's cpuset, isolated ones included.
func AllowedCPUs() (CPUSet, error) {
	process.Lock()
	defer process.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	allowed, err := probeAllowed()
	_, moved := process.originals[unix.Gettid()]
	if err == nil && moved && len(process.claims) > 0 {
		err = process.move(unix.Gettid())
	}
	return allowed, err
}

// probeAllowed returns the CPUs that the kernel grants when the calling thread asks for all of them.
func probeAllowed() (CPUSet, error) {
	runtime.LockOSThread()
	before, err := affinity(0)
	var allowed CPUSet
	if err == nil {
		if err = setAffinity(0, everyCPU); err == nil {
			allowed, err = affinity(0)
		}
	}
	if err == nil && !slices.Equal(before, allowed) {
		if errUndo := setAffinity(0, before); errUndo != nil {
			return nil, errUndo // and stay locked, so that the runtime ends the thread instead of reusing it
		}
	}
	runtime.UnlockOSThread()
	return allowed, err
}

// runtimeIsRealTime reports whether the runtime's threads have a real-time policy. It checks a thread that no goroutine has locked.
func runtimeIsRealTime() bool {
	answer := make(chan bool)
	go func() {
		attr, _ := readAttr()
		answer <- policyOf(attr).RealTime()
	}()
	return <-answer
}

// addClaim puts c into force, and pushes its undo onto u.
func addClaim(c *claim, u *undos) error {
	// Confined to fewer CPUs, real-time runtime threads spin for ever on each other.
	if (c.exclusive || c.tid == 0) && runtimeIsRealTime() {
		return &SettingError{
			"the process's threads onto fewer CPUs", errors.New("they are all real-time"),
			"start the program without chrt, and give the priority to the one thread that needs it",
		}
	}
	process.Lock()
	defer process.Unlock()
	process.threads = threadIDs
	process.get = affinity
	process.set = setAffinity
	process.mainTID = os.Getpid()
	process.allowed = probeAllowed
	release := holdProcs(c) // before narrower affinity can lower GOMAXPROCS
	if err := process.add(c); err != nil {
		release()
		return err
	}
	*u = append(*u, func() error {
		process.Lock()
		defer process.Unlock()
		defer release()
		return process.remove(c)
	})
	return nil
}

// holdProcs freezes GOMAXPROCS, or adds spare Ps, as c requires, until release.
func holdProcs(c *claim) (release func()) {
	switch {
	case c.tid == 0 || c.tid == noThread:
		return procs.Freeze()
	case c.exclusive:
		return procs.AddSpare()
	}
	return func() {}
}
