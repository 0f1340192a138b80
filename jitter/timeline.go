package jitter

const (
	timelineSteps = 256
	firstStep     = 125_000 // doubles into whole milliseconds
)

// A timeline keeps the worst latency and the missed count by time. Its step
// doubles whenever the run outgrows it.
type timeline struct {
	step  int64
	steps [timelineSteps]step
}

type step struct{ cycles, missed, max int64 }

func (t *timeline) add(at, late, missed int64) {
	t.reach(at)
	t.steps[at/t.step].merge(step{1, missed, late})
}

func (s *step) merge(o step) {
	*s = step{s.cycles + o.cycles, s.missed + o.missed, max(s.max, o.max)}
}

func (t *timeline) reach(at int64) {
	t.step = max(t.step, firstStep)
	doublings := 0
	for ; at/timelineSteps >= t.step; t.step *= 2 {
		doublings++
	}
	for i := 1; doublings > 0 && i < timelineSteps; i++ {
		t.steps[i>>doublings].merge(t.steps[i])
		t.steps[i] = step{}
	}
}

func (t *timeline) result(length int64, drift func(from, to int64) Nanos) Timeline {
	t.reach(length - 1)
	r := Timeline{Step: Nanos(t.step)}
	for i := int64(0); i*t.step < length; i++ {
		worst := Nanos(t.steps[i].max)
		if t.steps[i].cycles == 0 {
			worst = Unknown
		}
		r.Max = append(r.Max, worst)
		r.Missed = append(r.Missed, Count(t.steps[i].missed))
		r.Drift = append(r.Drift, drift(i*t.step, (i+1)*t.step))
	}
	return r
}
