package stats

const (
	timelineSteps = 256
	firstStep     = 125_000 // the initial length of a step, in ns; doubling it gives whole milliseconds
)

// A Step holds the figures of one time step of the timeline. A stall counts in the step where it began.
type Step struct {
	Cycles, Missed int64
	Max            int64 // the worst latency
}

func (s *Step) merge(other Step) {
	s.Cycles += other.Cycles
	s.Missed += other.Missed
	s.Max = max(s.Max, other.Max)
}

// A timeline keeps the worst latency and the number of missed deadlines for each time step of the run. The step length doubles
// whenever the run outgrows timelineSteps steps.
type timeline struct {
	stepLength int64 // 0 until the first call of extendTo
	steps      [timelineSteps]Step
}

func (t *timeline) add(at, late, missed int64) {
	t.extendTo(at)
	t.steps[at/t.stepLength].merge(Step{Cycles: 1, Missed: missed, Max: late})
}

// extendTo lengthens the steps until the last one covers the time at.
func (t *timeline) extendTo(at int64) {
	t.stepLength = max(t.stepLength, firstStep)
	doublings := 0
	for at/timelineSteps >= t.stepLength {
		t.stepLength *= 2
		doublings++
	}
	for i := 1; doublings > 0 && i < timelineSteps; i++ {
		t.steps[i>>doublings].merge(t.steps[i])
		t.steps[i] = Step{}
	}
}

// Timeline divides a run that lasted length into at most 256 equal steps, and returns the length of a step and the steps. The steps
// are valid until the next sample.
func (c *Collector) Timeline(length int64) (stepLength int64, steps []Step) {
	t := &c.timeline
	t.extendTo(length - 1)
	count := (length + t.stepLength - 1) / t.stepLength
	return t.stepLength, t.steps[:count]
}
