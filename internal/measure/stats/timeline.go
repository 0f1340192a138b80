package stats

const (
	timelineSteps = 256
	firstStep     = 125_000 // ns; it doubles into whole milliseconds
)

// A Step is one stretch of the timeline. A stall counts in the step where it began.
type Step struct {
	Cycles, Missed int64
	Max            int64 // the worst latency
}

func (s *Step) merge(other Step) {
	s.Cycles += other.Cycles
	s.Missed += other.Missed
	s.Max = max(s.Max, other.Max)
}

// A timeline keeps the worst latency and the missed count by time. Its step
// doubles whenever the run outgrows it.
type timeline struct {
	length int64 // of a step
	steps  [timelineSteps]Step
}

func (t *timeline) add(at, late, missed int64) {
	t.extendTo(at)
	t.steps[at/t.length].merge(Step{Cycles: 1, Missed: missed, Max: late})
}

// extendTo lengthens the steps until the last one covers the time at.
func (t *timeline) extendTo(at int64) {
	t.length = max(t.length, firstStep)
	doublings := 0
	for at/timelineSteps >= t.length {
		t.length *= 2
		doublings++
	}
	for i := 1; doublings > 0 && i < timelineSteps; i++ {
		t.steps[i>>doublings].merge(t.steps[i])
		t.steps[i] = Step{}
	}
}

// Timeline divides a run that lasted length into at most 256 equal steps. They are valid until the next sample.
func (c *Collector) Timeline(length int64) (stepLength int64, steps []Step) {
	t := &c.timeline
	t.extendTo(length - 1)
	count := (length + t.length - 1) / t.length
	return t.length, t.steps[:count]
}
