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

// process is the one [placement] of this process, with the lock that guards it.
var process struct {
	sync.Mutex
	placement
}

// place pins the calling thread as c.CPUs and c.Exclusive require, and pushes the undo onto u.
func place(c Config, u *undos) error {
	if len(c.CPUs) == 0 && !c.Exclusive {
		return nil
	}
	return addClaim(&claim{tid: unix.Gettid(), cpus: c.CPUs.sorted(), exclusive: c.Exclusive}, u)
}

// Confine keeps the process's threads on cpus until undo is called. Pinned threads stay where they are.
//
// Until the undo, the runtime does not adjust GOMAXPROCS. Otherwise it would lower GOMAXPROCS a second later, which stops the world
// and interrupts every CPU that runs one of the process's threads.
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

// Reserve keeps the process's threads off cpus until undo is called, so that another process can have those CPUs. The rules of
// [Config.Exclusive] apply: Reserve chooses a CPU if cpus is empty, and it is an error to leave the program no CPU. Reserve returns
// the CPUs that it reserved.
//
// Until the undo, the runtime does not adjust GOMAXPROCS, as under [Confine].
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

// InheritedCPUs returns the process's CPU affinity as it would be without the changes that this package has made.
func InheritedCPUs() (CPUSet, error) {
	process.Lock()
	defer process.Unlock()
	if len(process.claims) > 0 {
		return slices.Clone(process.base), nil
	}
	return affinity(os.Getpid())
}

// AllowedCPUs returns the CPUs to which a thread can be pinned: the online CPUs in the process's cpuset, including isolated CPUs.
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
			return nil, errUndo // the goroutine stays locked, so that the runtime ends the thread instead of reusing it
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
	// If the runtime's threads are real-time and share a CPU, one can spin for ever waiting for another that it keeps from running.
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
	release := holdProcs(c) // do this first, or the runtime may lower GOMAXPROCS to match the narrower affinity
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

// holdProcs freezes GOMAXPROCS for a claim of Confine or Reserve, and adds spare Ps for an exclusive thread, until release.
func holdProcs(c *claim) (release func()) {
	switch {
	case c.tid == 0 || c.tid == noThread:
		return procs.Freeze()
	case c.exclusive:
		return procs.AddSpare()
	}
	return func() {}
}
