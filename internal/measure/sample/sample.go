package sample

// None marks a duration in a Sample that was not measured.
const None = -1

// A Sample describes one cycle.
type Sample struct {
	Due    int64 // where the schedule put this cycle
	Start  int64 // when its work began
	Late   int64 // Start minus the oldest deadline that was still unserved
	Missed int64 // deadlines skipped just before this one
	Wake   int64 // how late the sleep before it ended; None without one
	Work   int64 // how long the work took; None without any
	Paused int64 // time by which forced sleeps and starting counters delayed the work; not in Work
	Evidence
	Overran    bool // its work ended after the next deadline
	Rested     bool // wait.Guard forced the thread to sleep before or during this cycle
	Unfinished bool // its work was abandoned, so Work is a lower bound

	SMIs uint32 // from the start of the run to this cycle; 0 unless they are counted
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

// End returns when the cycle's work ended or, without any, when the cycle began.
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
