// Package procs makes all of this module's changes to GOMAXPROCS. Each change adds to the program's own value, or freezes it.
//
// A thread needs one of the runtime's GOMAXPROCS slots, called a P, to run Go code.
// Changing GOMAXPROCS waits for the garbage collection in progress, stops the world, and
// turns the runtime's automatic updates off. The updates resume when the last change is undone.
package procs

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// sparePs is the number of Ps that AddSpare adds. It is large because threads that wait for the other CPUs hold Ps too: with
	// only 6 spare Ps, eight busy goroutines made a loop miss ten times as many ticks.
	sparePs = 16
	// maxExtraPs is the maximum number of Ps added for loops. The program and its collector can use them too,
	// so a thousand slow loops must not let the program run a thousand threads.
	maxExtraPs = 16
	// updateTimeout is the longest that AddForLoop and its release wait for GOMAXPROCS to change. A collection can delay the change
	// for far longer.
	updateTimeout = 5 * time.Millisecond
	// cooldown is how long GOMAXPROCS stays down after a loop has ended, so that short-lived loops seldom stop the world.
	cooldown = 100 * time.Millisecond
)

var (
	loops   atomic.Int64 // how many loops are running
	totalPs atomic.Int64 // GOMAXPROCS as of the last update; 0 before the first update
	pending atomic.Bool  // a goroutine is about to call update
)

var state struct {
	sync.Mutex
	frozen       int         // how many calls of Freeze are in force
	exclusive    int         // how many calls of AddSpare are in force
	extraPs      int         // how many Ps are added for loops
	programValue int         // the program's own GOMAXPROCS, without this package's additions
	applied      int         // the GOMAXPROCS that this package set; 0 if no change is in force
	cooldownEnd  time.Time   // the time before which extraPs may not rise
	retry        *time.Timer // calls updateAsync at cooldownEnd
}

// Freeze keeps the runtime from changing GOMAXPROCS, until release.
func Freeze() (release func()) {
	change(func() { state.frozen++ })
	return func() { change(func() { state.frozen-- }) }
}

// AddSpare raises GOMAXPROCS by sparePs until release, so that a thread that has a CPU to itself finds a free P when it wakes.
// All callers share the same spare Ps.
func AddSpare() (release func()) {
	change(func() { state.exclusive++ })
	return func() { change(func() { state.exclusive-- }) }
}

// change calls edit with the state locked, and returns once GOMAXPROCS agrees with the edited state.
func change(edit func()) {
	state.Lock()
	defer state.Unlock()
	edit()
	update()
}

// AddForLoop adds a P until release, for a loop that keeps its P while it sleeps.
// AddForLoop and release may each return before GOMAXPROCS has changed.
func AddForLoop() (release func()) {
	loops.Add(1)
	updateAsync()
	return func() {
		loops.Add(-1)
		updateAsync()
	}
}

// LoopsCanHoldAll reports whether there are enough loops to hold every P. That happens if no P was added for some of them.
func LoopsCanHoldAll() bool {
	n := totalPs.Load()
	return n > 0 && loops.Load() >= n
}

// updateAsync calls update on another goroutine, and waits for it for at most updateTimeout.
func updateAsync() {
	if pending.Swap(true) {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		change(func() { pending.Store(false) })
	}()
	select {
	case <-done:
	case <-time.After(updateTimeout):
	}
}

// update sets GOMAXPROCS to what the state calls for. The caller must have locked the state.
func update() {
	now := runtime.GOMAXPROCS(0)
	setByProgram := now != state.applied // then the program's new value is kept
	if setByProgram {
		state.programValue = now
	}
	countExtraPs()
	want := state.programValue + state.extraPs
	if state.exclusive > 0 {
		want += sparePs
	}
	totalPs.Store(int64(want))
	if state.frozen > 0 || state.exclusive > 0 || state.extraPs > 0 {
		state.applied = want
		runtime.GOMAXPROCS(want)
		return
	}
	state.applied = 0
	if !setByProgram {
		restore()
	}
}

// countExtraPs sets state.extraPs from the number of loops. It lowers the value at once, and raises it only after the cooldown.
func countExtraPs() {
	want := int(min(loops.Load(), maxExtraPs))
	wait := time.Until(state.cooldownEnd)
	if want > state.extraPs && wait > 0 {
		if state.retry != nil {
			state.retry.Stop()
		}
		state.retry = time.AfterFunc(wait, updateAsync)
		return
	}
	if want < state.extraPs {
		state.cooldownEnd = time.Now().Add(cooldown)
	}
	state.extraPs = want
}

// restore sets GOMAXPROCS back to the program's value.
func restore() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.SetDefaultGOMAXPROCS() // the only way to turn automatic updates back on
	}
	if runtime.GOMAXPROCS(0) != state.programValue {
		runtime.GOMAXPROCS(state.programValue)
	}
}
