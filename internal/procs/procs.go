// Package procs makes every change to GOMAXPROCS, on top of the program's own value.
//
// A thread needs one of the runtime's GOMAXPROCS slots, called a P, to run Go code.
// A change of their number waits for the collection in progress, stops the world, and
// turns the runtime's own updates off. Those come back when the last change is undone.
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
	// maxExtraPs limits the Ps that loops bring. The program and its collector can use them too,
	// so a thousand slow loops must not let it run a thousand threads.
	maxExtraPs = 16
	// updateTimeout is how long a loop's start or end waits for a change. A collection can hold one up for far longer.
	updateTimeout = 5 * time.Millisecond
	// cooldown is how long GOMAXPROCS stays down after a loop has ended, so that short-lived loops seldom stop the world.
	cooldown = 100 * time.Millisecond
)

var (
	loops   atomic.Int64 // running now
	totalPs atomic.Int64 // how many Ps loops can hold before the program has none; 0 is unknown
	pending atomic.Bool  // a goroutine is on its way to settle
)

var state struct {
	sync.Mutex
	frozen       int         // the calls of Freeze that are in force
	exclusive    int         // the same for Spare
	extraPs      int         // the Ps added for loops
	programValue int         // the program's value
	applied      int         // the value set here, or 0
	cooldownEnd  time.Time   // loops bring no more Ps before this
	retry        *time.Timer // settles when the rest is over
}

// Freeze keeps the runtime from changing GOMAXPROCS, until release.
func Freeze() (release func()) {
	change(func() { state.frozen++ })
	return func() { change(func() { state.frozen-- }) }
}

// AddSpare adds spare Ps for a thread that has a CPU to itself, so that it finds one free when it wakes, until release.
// All such threads share them.
func AddSpare() (release func()) {
	change(func() { state.exclusive++ })
	return func() { change(func() { state.exclusive-- }) }
}

// change edits the state, and returns when GOMAXPROCS agrees with it.
func change(edit func()) {
	state.Lock()
	defer state.Unlock()
	edit()
	update()
}

// AddForLoop adds a P for a loop, which keeps one through its sleeps, until release.
// Either change may be made after the call has returned.
func AddForLoop() (release func()) {
	loops.Add(1)
	updateAsync()
	return func() {
		loops.Add(-1)
		updateAsync()
	}
}

// LoopsCanHoldAll reports whether the loops could hold every P, because some have not brought one.
func LoopsCanHoldAll() bool {
	n := totalPs.Load()
	return n > 0 && loops.Load() >= n
}

// updateAsync settles on another goroutine, and waits for that with limited patience.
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
	changed := now != state.applied // by the program, whose new value stands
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

// countExtraPs follows the number of loops: down at once, and up when the rest is over.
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

// restore goes back to the program's value.
func restore() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.SetDefaultGOMAXPROCS() // the only way to turn automatic updates back on
	}
	if runtime.GOMAXPROCS(0) != state.programValue {
		runtime.GOMAXPROCS(state.programValue)
	}
}
