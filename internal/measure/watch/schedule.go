package watch

import (
	"cmp"
	"slices"
)

const (
	// minPeriod is the shortest period that a grid can have, in ns.
	minPeriod = 1000
	// learnSteps is how many successive steps are needed to infer a period.
	learnSteps = 3
	// maxUnsettled bounds the length of schedule.unsettled.
	maxUnsettled = 16
)

// A schedule finds the grid of a thread's deadlines (times that are whole periods apart), and the deadlines that the thread missed.
// Its input is the thread's ticks. A step, from one tick to the next, is on the grid if it is a whole number of periods long.
//
// A deadline of the grid is missed if it passed before the thread set its next timer, and the thread set no timer for it. A thread
// that starts a new grid after a delay has missed the deadlines of the old grid, unless it never returns to that period.
type schedule struct {
	period int64 // 0 until a period is known
	last   tick  // the latest tick; zero if there is none

	recent    [learnSteps]step // the latest steps, the newest last
	unsettled []step           // the steps since the last step on the grid; their missed deadlines are not yet counted
	afterGrid bool             // the unsettled steps follow a step on the grid

	steps, onGrid int64 // the number of all steps, and of the steps on the grid
	stepsAtPeriod int64 // the number of steps on the grid since period was last set
	// dominantPeriod is the period that the thread has kept for the most steps, and dominantSteps is the number of those steps.
	dominantPeriod, dominantSteps int64
}

// A tick is an absolute deadline for which a thread set a timer, and then ran a cycle.
type tick struct {
	armedAt, due, resumedAt int64 // when the timer was set, its deadline, and when the thread ran again
	cancelledDue            int64 // the deadline of the latest earlier timeout that an event cancelled; 0 if there is none
}

// A step leads from one tick to the next.
type step struct{ from, to tick }

func (s step) length() int64 { return s.to.due - s.from.due }

// wholePeriods returns length divided by period, or 0 if that is not a whole number. It allows for each period having been rounded to
// the nanosecond.
func wholePeriods(length, period int64) int64 {
	if period == 0 {
		return 0
	}
	n := (length + period/2) / period
	if distance(length, n*period) > min(n, period/minPeriod) {
		return 0
	}
	return n
}

// periods returns the length of st in periods of the schedule, or 0 if that is not a whole number.
func (s *schedule) periods(st step) int64 { return wholePeriods(st.length(), s.period) }

// A gap is a run of successive missed deadlines.
type gap struct {
	first, period, count int64 // the first deadline, the time between deadlines, and their number
	resumedAt            int64 // when the cycle before the gap began
	armedAt              int64 // when the thread set its next timer
}

func (g gap) last() int64 { return g.first + (g.count-1)*g.period }

// split divides g into the deadlines up to and including the time at, and the later deadlines.
func (g gap) split(at int64) (upTo, after gap) {
	upTo, after = g, g
	upTo.count = 0
	if at >= g.first {
		upTo.count = min((at-g.first)/g.period+1, g.count)
	}
	after.first += upTo.count * g.period
	after.count -= upTo.count
	return upTo, after
}

// missed returns the deadlines that the thread missed between the two ticks of st.
func (s *schedule) missed(st step) gap {
	from, to := st.from, st.to
	g := gap{first: from.due + s.period, period: s.period, count: s.periods(st) - 1, resumedAt: from.resumedAt, armedAt: to.armedAt}
	if g.count < 0 {
		g.count = st.length() / s.period
	}
	g, _ = g.split(to.armedAt)
	waitedFor := step{from: from, to: tick{due: to.cancelledDue}}
	if to.cancelledDue > from.due && to.cancelledDue < to.due && s.periods(waitedFor) > 0 {
		_, g = g.split(to.cancelledDue + s.period/2)
	}
	return g
}

// setTimerPeriod adopts the period of a periodic timer, if the schedule has no period or has a multiple of this one. The steps of a
// loop that overruns in every cycle would not reveal the timer's period.
func (s *schedule) setTimerPeriod(period int64) {
	if s.period == 0 || (period < s.period && s.period%period == 0) {
		s.adopt(period)
	}
}

func (s *schedule) adopt(period int64) {
	s.period = period
	s.stepsAtPeriod = 0
}

// add records the thread's next tick c, and calls miss for each gap that is now certain.
func (s *schedule) add(c tick, miss func(gap)) {
	next := step{s.last, c}
	if next.length() <= 0 {
		return
	}
	s.last = c
	if next.from == (tick{}) {
		return
	}
	s.steps++
	copy(s.recent[:], s.recent[1:])
	s.recent[learnSteps-1] = next
	s.unsettled = append(s.unsettled, next)
	if s.periods(next) != 1 {
		s.learn()
	}
	switch {
	case s.periods(next) > 0:
		s.settle(miss)
	case len(s.unsettled) > maxUnsettled:
		s.dropOldest(miss)
	}
}

// learn adopts the length of the shortest recent step as the period, if it occurred twice and the other recent steps are multiples of
// it.
func (s *schedule) learn() {
	shortest := slices.MinFunc(s.recent[:], func(a, b step) int { return cmp.Compare(a.length(), b.length()) })
	period := shortest.length()
	if period < minPeriod || s.periods(shortest) == 1 {
		return
	}
	single := 0
	for _, recent := range s.recent {
		// A loop that keeps overrunning has not changed its period.
		overran := s.periods(recent) > 0 && s.missed(recent).count > 0
		periods := wholePeriods(recent.length(), period)
		if periods == 0 || overran {
			return
		}
		if periods == 1 {
			single++
		}
	}
	if single > 1 {
		s.adopt(period)
	}
}

// settle counts the unsettled steps, the last of which is on the grid, and calls miss for the gaps in them.
func (s *schedule) settle(miss func(gap)) {
	for _, st := range s.unsettled {
		if s.periods(st) > 0 {
			s.onGrid++
			s.stepsAtPeriod++
		}
	}
	if s.stepsAtPeriod > s.dominantSteps {
		s.dominantPeriod = s.period
		s.dominantSteps = s.stepsAtPeriod
	}
	for _, st := range s.unsettled {
		periods := s.periods(st)
		s.afterGrid = s.afterGrid || periods > 0
		if s.afterGrid && periods != 1 && s.mostlyOnGrid() {
			miss(s.missed(st))
		}
	}
	s.unsettled = s.unsettled[:0]
}

// dropOldest removes the oldest unsettled step. It calls miss for that step if the loop has overrun in every cycle since it left its
// grid, because such a loop is still missing deadlines.
func (s *schedule) dropOldest(miss func(gap)) {
	for _, st := range s.unsettled {
		s.afterGrid = s.afterGrid && s.missed(st).count > 0
	}
	if s.afterGrid {
		miss(s.missed(s.unsettled[0]))
	}
	s.unsettled = append(s.unsettled[:0], s.unsettled[1:]...)
}

// mostlyOnGrid reports whether at least half of the steps are on a grid. A few steps can be on one by chance.
func (s *schedule) mostlyOnGrid() bool { return s.onGrid > 0 && 2*s.onGrid >= s.steps }

// forgetRecent forgets the recent ticks, so that no step leads to the next tick.
func (s *schedule) forgetRecent() {
	s.last = tick{}
	s.recent = [learnSteps]step{}
	s.unsettled = s.unsettled[:0]
	s.afterGrid = false
}
