package engine

// lookAfter is how much lateness builds up before a Witness looks. It bounds both
// the cost of looking and how much of a finding can belong to earlier cycles.
const lookAfter = 10_000

// Evidence is what the kernel had to say of a thread after one cycle.
type Evidence struct {
	Waited        Coarse // runnable, without a CPU: at least this long
	Held          Coarse // awake, but held back by Go's runtime
	Faults, Major uint16 // page faults, and those of them that read the disk
	Blocked       bool   // it gave up the CPU more often than it slept
	Looked, Timed bool   // there was a look; Waited is known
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

// A Witness gathers Evidence on the thread that it was opened on.
type Witness struct {
	queue     runQueue
	usage     rusage
	last, now counts
	lateness  int64 // since the last look
	sleeps    int64
}

type counts struct{ waited, faults, major, yields int64 }

// OpenWitness returns a Witness of the calling thread.
func OpenWitness() *Witness {
	w := new(Witness)
	w.queue.open()
	w.Reset()
	return w
}

// Close releases its descriptor.
func (w *Witness) Close() { w.queue.close() }

// Reset forgets what has happened so far.
//
//go:nosplit
//go:norace
func (w *Witness) Reset() {
	w.usage.read(&w.now)
	w.now.waited = w.queue.waited()
	w.last, w.lateness, w.sleeps = w.now, 0, 0
}

// Look sets the evidence of a cycle that has just ended. Call it after each.
//
//go:nosplit
//go:norace
func (w *Witness) Look(s *Sample) {
	before, e := w.lateness, &s.Evidence
	if *e = (Evidence{}); s.Wake != None {
		w.sleeps++
	}
	if w.lateness += max(s.Late, s.Wake) + max(s.Work, 0); w.lateness < lookAfter {
		return
	}
	w.usage.read(&w.now)
	w.now.waited = w.queue.waited()
	e.Looked, e.Timed = true, w.now.waited != None
	e.Waited, e.Blocked = Coarsen(w.now.waited-w.last.waited-before), w.now.yields-w.last.yields > w.sleeps && !s.Rested
	e.Faults, e.Major = uint16(min(w.now.faults-w.last.faults, 1<<16-1)), uint16(min(w.now.major-w.last.major, 1<<16-1))
	w.last, w.lateness, w.sleeps = w.now, 0, 0
}
