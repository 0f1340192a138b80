package procs

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

// awaitGOMAXPROCS waits for GOMAXPROCS to be want, and for the change to be over.
func awaitGOMAXPROCS(t *testing.T, want int) {
	t.Helper()
	for begin := time.Now(); runtime.GOMAXPROCS(0) != want || pending.Load(); time.Sleep(time.Millisecond) {
		if time.Since(begin) > 10*time.Second {
			t.Fatalf("GOMAXPROCS is %d, want %d", runtime.GOMAXPROCS(0), want)
		}
	}
	state.Lock()
	defer state.Unlock()
}

// setProgramValue sets the program's value for one test.
func setProgramValue(t *testing.T, n int) {
	before := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestChangesUndoInAnyOrder(t *testing.T) {
	setProgramValue(t, 3)
	first := AddForLoop()
	awaitGOMAXPROCS(t, 4)
	unfreeze := Freeze()
	releaseSpare := AddSpare()
	second := AddForLoop()
	awaitGOMAXPROCS(t, 5+sparePs)
	first()
	awaitGOMAXPROCS(t, 4+sparePs)
	releaseSpare()
	awaitGOMAXPROCS(t, 4)
	second()
	awaitGOMAXPROCS(t, 3)
	unfreeze()
	awaitGOMAXPROCS(t, 3)
}

func TestTheProgramsNewValueIsKept(t *testing.T) {
	setProgramValue(t, 1)
	first := AddForLoop()
	second := AddForLoop()
	awaitGOMAXPROCS(t, 3)
	runtime.GOMAXPROCS(7)
	first()
	awaitGOMAXPROCS(t, 8)
	runtime.GOMAXPROCS(5)
	second()
	awaitGOMAXPROCS(t, 5)
}

func TestLoopsBeyondMaxExtraPsCanHoldAll(t *testing.T) {
	setProgramValue(t, 1)
	var releases []func()
	for range maxExtraPs {
		releases = append(releases, AddForLoop())
	}
	awaitGOMAXPROCS(t, 1+maxExtraPs)
	if LoopsCanHoldAll() {
		t.Error("the loops can hold every P, though a P was added for each")
	}
	releases = append(releases, AddForLoop())
	awaitGOMAXPROCS(t, 1+maxExtraPs)
	if !LoopsCanHoldAll() {
		t.Error("the loops cannot hold every P, with as many loops as Ps")
	}
	for _, release := range releases {
		release()
	}
	awaitGOMAXPROCS(t, 1)
}

func worldStops() (n uint64) {
	sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
	metrics.Read(sample)
	for _, count := range sample[0].Value.Float64Histogram().Counts {
		n += count
	}
	return n
}

func TestShortLivedLoopsSeldomStopTheWorld(t *testing.T) {
	setProgramValue(t, 3)
	before := worldStops()
	begin := time.Now()
	for range 1000 {
		AddForLoop()()
	}
	awaitGOMAXPROCS(t, 3)
	const stopsPerLoop = 3 // one up, and at most two down
	allowed := stopsPerLoop * uint64(1+time.Since(begin)/cooldown)
	stops := worldStops() - before
	if stops > allowed {
		t.Errorf("stopped the world %d times, want at most %d", stops, allowed)
	}
}
