package watch

import (
	"cmp"
	"slices"
)

const (
	// minPeriod is the least that a grid can have, in ns.
	minPeriod = 1000
	// learnFrom is how many steps in a row show a period.
	learnFrom = 3
	// maxUnsettled bounds the steps that are kept until the grid shows itself again.
	maxUnsettled = 16
)

// A schedule finds the grid of a thread's deadlines (times that are whole periods apart), and the deadlines that the thread missed.
//
// A deadline of the grid is missed if it passed before the thread went to wait, and the thread did not ask for it.
// A thread that starts a new grid after a delay has missed the deadlines of the old one, unless it never returns to that period.
type schedule struct {
	period int64 // 0 until there is one
	last   tick

	recent    [learnFrom]step // the newest last
	unsettled []step          // the steps since the last step on the grid
	follows   bool            // the unsettled steps follow a step on the grid

	steps, onGrid int64
	kept          int64 // steps at this period
	// longestKept is the period that the thread has kept for the most steps, which are longestKeptFor.
	longestKept, longestKeptFor int64
}

// A tick is a deadline that a thread has asked for, and served.
type tick struct {
	asked, due, woke int64
	abandoned        int64 // the last deadline before it for which the thread had waited, until an event came first
}

// A step leads from one tick to the next.
type step struct{ from, to tick }

func (s step) length() int64 { return s.to.due - s.from.due }

// wholePeriods returns how many periods fit in length, or 0 if that is no whole number. Each may have been rounded to the nanosecond.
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

// periods returns how many of the schedule's periods a step is long, or 0 if that is no whole number.
func (s *schedule) periods(st step) int64 { return wholePeriods(st.length(), s.period) }

// A gap is deadlines in a row that were missed.
type gap struct {
	first, period, count int64
	woke, asked          int64 // when the cycle before them began, and when the thread next went to wait
}

func (g gap) last() int64 { return g.first + (g.count-1)*g.period }

// split returns the deadlines up to a time, and those after it.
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

// missed returns the deadlines that a step has missed.
func (s *schedule) missed(st step) gap {
	from, to := st.from, st.to
	g := gap{first: from.due + s.period, period: s.period, count: s.periods(st) - 1, woke: from.woke, asked: to.asked}
	if g.count < 0 {
		g.count = st.length() / s.period
	}
	g, _ = g.split(to.asked)
	waitedFor := step{from: from, to: tick{due: to.abandoned}}
	if to.abandoned > from.due && to.abandoned < to.due && s.periods(waitedFor) > 0 {
		_, g = g.split(to.abandoned + s.period/2)
	}
	return g
}

// tell passes on the period of a periodic timer. The steps of a loop that overruns in every cycle would not reveal that period.
func (s *schedule) tell(period int64) {
	if s.period == 0 || (period < s.period && s.period%period == 0) {
		s.adopt(period)
	}
}

func (s *schedule) adopt(period int64) {
	s.period = period
	s.kept = 0
}

// add takes each tick in turn, and passes on the gaps that are now certain.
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
	s.recent[learnFrom-1] = next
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

// learn takes the shortest of the recent steps as the period, if it came twice and the others are multiples of it.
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

// settle counts the unsettled steps, the last of which is on the grid.
func (s *schedule) settle(miss func(gap)) {
	for _, st := range s.unsettled {
		if s.periods(st) > 0 {
			s.onGrid++
			s.kept++
		}
	}
	if s.kept > s.longestKeptFor {
		s.longestKept = s.period
		s.longestKeptFor = s.kept
	}
	for _, st := range s.unsettled {
		periods := s.periods(st)
		s.follows = s.follows || periods > 0
		if s.follows && periods != 1 && s.holds() {
			miss(s.missed(st))
		}
	}
	s.unsettled = s.unsettled[:0]
}

// dropOldest makes room. A loop that has overrun in every cycle since it left its grid is still missing deadlines.
func (s *schedule) dropOldest(miss func(gap)) {
	for _, st := range s.unsettled {
		s.follows = s.follows && s.missed(st).count > 0
	}
	if s.follows {
		miss(s.missed(s.unsettled[0]))
	}
	s.unsettled = append(s.unsettled[:0], s.unsettled[1:]...)
}

// holds reports whether most of the thread's deadlines lie on a grid. A few can do so by chance.
func (s *schedule) holds() bool { return s.onGrid > 0 && 2*s.onGrid >= s.steps }

// interrupt forgets the recent ticks, so that no step leads to the next tick.
func (s *schedule) interrupt() {
	s.last = tick{}
	s.recent = [learnFrom]step{}
	s.unsettled = s.unsettled[:0]
	s.follows = false
}
