package engine

// An Observer looks after each cycle that stands out. So that little of what it then
// finds can belong to earlier cycles, it also looks once some lateness has built up
// and some time has passed. Faults are rare, so it counts them less often.
const (
	lookAfter  = 10_000
	lookEvery  = 175_000
	countEvery = 32 // cycles
)

// Evidence is what the kernel had to say of a thread after one cycle.
type Evidence struct {
	Waited        Coarse // runnable, without a CPU: at least this long
	Held          Coarse // awake, but held back by Go's runtime
	Faults, Major uint16 // page faults, and those of them that read the disk
	Blocked       bool   // it gave up the CPU more often than it slept
	Timed         bool   // Waited is known
}

// A Coarse is a duration in units of 256 ns, rounded down, to keep samples small.
type Coarse uint32

// Coarsen saturates, at 0 and at 18 minutes.
//
//go:nosplit
//go:norace
func Coarsen(ns int64) Coarse { return Coarse(min(max(ns, 0)>>8, 1<<32-1)) }

// Nanos converts c.
func (c Coarse) Nanos() int64 { return int64(c) << 8 }

// An Observer gathers Evidence on the thread that it was opened on.
type Observer struct {
	queue runQueue
	usage rusage
	usual int64 // lateness

	waited, at, lateness int64 // at the last look, and since
	last, now            counts
	rested               bool
	cycles, sleeps       int64 // since the last count
}

type counts struct{ faults, major, yields int64 }

// OpenObserver returns an Observer of the calling thread.
func OpenObserver() *Observer {
	w := new(Observer)
	w.queue.open()
	w.Reset()
	return w
}

// Close releases its descriptor.
func (w *Observer) Close() { w.queue.close() }

// Reset forgets what has happened so far.
//
//go:nosplit
//go:norace
func (w *Observer) Reset() {
	w.usage.read(&w.last)
	w.waited = w.queue.waited()
}

// Look sets the evidence of a cycle that has just ended. Call it after each.
//
//go:nosplit
//go:norace
func (w *Observer) Look(s *Sample) {
	own, before, e := max(s.Late, s.Wake)+max(s.Work, 0), w.lateness, &s.Evidence
	standsOut := own > w.usual+w.usual>>1 && own >= lookAfter/2
	w.usual += (min(own, 2*w.usual+lookAfter) - w.usual) >> 4
	if *e, w.lateness, w.cycles = (Evidence{}), before+own, w.cycles+1; s.Wake != None {
		w.sleeps++
	}
	if standsOut || (w.lateness >= lookAfter && s.Start-w.at >= lookEvery) {
		waited := w.queue.waited()
		e.Timed, e.Waited = waited != None, Coarsen(waited-w.waited-before)
		w.waited, w.at, w.lateness = waited, s.Start, 0
	}
	if w.rested = w.rested || s.Rested; standsOut || w.cycles >= countEvery {
		w.usage.read(&w.now)
		e.Faults, e.Major = uint16(min(w.now.faults-w.last.faults, 1<<16-1)), uint16(min(w.now.major-w.last.major, 1<<16-1))
		e.Blocked = w.now.yields-w.last.yields > w.sleeps && !w.rested
		w.last, w.cycles, w.sleeps, w.rested = w.now, 0, 0, false
	}
}
