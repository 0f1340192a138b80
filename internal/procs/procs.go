// Package procs makes every change to GOMAXPROCS, on top of the program's own value.
//
// A thread needs one of the runtime's GOMAXPROCS slots, called a P, to run Go code.
// A change of their number waits for the collection in progress, stops the world, and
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
	// sparePs are added for exclusive threads. Threads that wait for the other CPUs hold
	// Ps too: with only 6 spare, eight busy goroutines made a loop miss ten times as many ticks.
	sparePs = 16
	// maxExtraPs is the maximum number of Ps added for loops. The program and its collector can use them too,
	// so a thousand slow loops must not let the program run a thousand threads.
	maxExtraPs = 16
	// updateTimeout is how long a loop's start or end waits for a change. A collection can delay a change for far longer.
	updateTimeout = 5 * time.Millisecond
	// cooldown is how long GOMAXPROCS stays down after a loop has ended, so that short-lived loops seldom stop the world.
	cooldown = 100 * time.Millisecond
)

var (
	loops   atomic.Int64 // how many loops are running
	totalPs atomic.Int64 // GOMAXPROCS as of the last update; 0 is unknown
	pending atomic.Bool  // a goroutine is about to call update
)

var state struct {
	sync.Mutex
	frozen       int         // how many calls of Freeze are in force
	exclusive    int         // how many calls of AddSpare are in force
	extraPs      int         // the Ps added for loops
	programValue int         // GOMAXPROCS as the program had it
	applied      int         // GOMAXPROCS as this package set it, or 0
	cooldownEnd  time.Time   // extraPs does not rise before this
	retry        *time.Timer // calls updateAsync at cooldownEnd
}

// Freeze keeps the runtime from changing GOMAXPROCS, until release.
func Freeze() (release func()) {
	change(func() { state.frozen++ })
	return func() { change(func() { state.frozen-- }) }
}

// AddSpare adds sparePs until release, so that a thread that has a CPU to itself finds a free P when it wakes.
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

// update sets GOMAXPROCS to what the state calls for.
func update() {
	now := runtime.GOMAXPROCS(0)
	changed := now != state.applied // by the program, whose new value is kept
	if changed {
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
	if !changed {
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
