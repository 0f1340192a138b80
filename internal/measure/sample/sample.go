package sample

// None marks a duration in a Sample that was not measured.
const None = -1

// A Sample describes one cycle: a thread wakes for a deadline, and may do some work. Times and durations are in ns.
type Sample struct {
	Due    int64 // the cycle's place on the grid: the deadline that it served or, with Sampler.Relative, its ideal start
	Start  int64 // when the cycle's work began
	Late   int64 // Start minus the oldest deadline that was still unserved
	Missed int64 // how many deadlines were skipped just before Due
	Wake   int64 // how late the sleep before the cycle ended; None if the thread did not sleep
	Work   int64 // how long the work took; None if the cycle has no work
	Paused int64 // how long forced sleeps and the start of performance counters delayed the work; not part of Work
	Evidence
	Overran    bool // the work ended after the next deadline
	Rested     bool // wait.Guard forced the thread to sleep before or during this cycle
	Unfinished bool // the work was abandoned, so Work is a lower bound

	SMIs uint32 // the system management interrupts from the start of the run to this cycle; 0 if they are not counted
}

// ServedLatency returns the latency of the one deadline that the cycle served.
//
//go:nosplit
//go:norace
func (s *Sample) ServedLatency() int64 {
	if s.Missed == 0 {
		return s.Late
	}
	return s.Start - s.Due
}

// End returns when the cycle's work ended or, if it has no work, when the cycle began.
//
//go:nosplit
//go:norace
func (s *Sample) End() int64 { return s.Start + max(s.Work, 0) + s.Paused }

// MarkOverrun sets Overran. Call it once Work and Paused are set. period is the time from the deadline that the cycle served to the next
// deadline.
//
//go:nosplit
//go:norace
func (s *Sample) MarkOverrun(period int64) {
	s.Overran = s.Work != None && s.Work+s.Paused > period-s.ServedLatency()
}
