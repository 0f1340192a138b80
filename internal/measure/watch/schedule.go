package watch

const (
	// shortestPeriod is the least that a grid can have, in ns.
	shortestPeriod = 1000
	// learnFrom is how many steps in a row show a period.
	learnFrom = 3
	// mostUnsettled bounds the steps that are kept until the grid shows itself again.
	mostUnsettled = 16
)

// A schedule finds the grid on which a thread's deadlines lie, and those that it has missed.
//
// A deadline of the grid is missed if it passed before the thread went to wait, and the thread did not ask for it.
// A thread that starts a new grid after a delay has missed the deadlines of the old one, unless it never returns to that period.
type schedule struct {
	period int64 // 0 until there is one
	last   cycle

	recent    [learnFrom]step // the newest last
	unsettled []step          // since the last that was on the grid
	follows   bool            // they follow one that was

	steps, onGrid int64
	kept          int64 // steps at this period
	main, mainFor int64 // the period that it has kept longest, and for how many steps
}

// A step leads from one cycle to the next.
type step struct{ from, to cycle }

func (s step) length() int64 { return s.to.due - s.from.due }

// periods returns how many periods the step is long, or 0 if that is no whole number. A period may be rounded to the nanosecond.
func (s step) periods(period int64) int64 {
	if period == 0 {
		return 0
	}
	n := (s.length() + period/2) / period
	if distance(s.length(), n*period) > min(n, period/shortestPeriod) {
		return 0
	}
	return n
}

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

// missed returns the deadlines that the step has missed, at some period.
func (s step) missed(period int64) gap {
	g := gap{first: s.from.due + period, period: period, woke: s.from.woke, asked: s.to.asked}
	g.count = s.periods(period) - 1
	if g.count < 0 {
		g.count = s.length() / period
	}
	g, _ = g.split(s.to.asked)
	waitedFor := step{from: s.from, to: cycle{due: s.to.abandoned}}
	if s.to.abandoned > s.from.due && s.to.abandoned < s.to.due && waitedFor.periods(period) > 0 {
		_, g = g.split(s.to.abandoned + period/2)
	}
	return g
}

// add takes each cycle in turn, and passes on the gaps that are now certain.
func (s *schedule) add(c cycle, miss func(gap)) {
	next := step{s.last, c}
	if next.length() <= 0 {
		return
	}
	s.last = c
	if next.from == (cycle{}) {
		return
	}
	s.steps++
	copy(s.recent[:], s.recent[1:])
	s.recent[learnFrom-1] = next
	s.unsettled = append(s.unsettled, next)
	if distance(next.length(), s.period) > 1 {
		s.learn()
	}
	switch {
	case next.periods(s.period) > 0:
		s.settle(miss)
	case len(s.unsettled) > mostUnsettled:
		s.dropOldest(miss)
	}
}

// learn takes the shortest of the recent steps as the period, if it came twice and the others are multiples of it.
func (s *schedule) learn() {
	shortest := s.recent[0].length()
	for _, recent := range s.recent {
		shortest = min(shortest, recent.length())
	}
	if shortest < shortestPeriod || distance(shortest, s.period) <= 1 {
		return
	}
	single := 0
	for _, recent := range s.recent {
		// A loop that keeps overrunning has not changed its period.
		overran := recent.periods(s.period) > 0 && recent.missed(s.period).count > 0
		if recent.periods(shortest) == 0 || overran {
			return
		}
		if recent.periods(shortest) == 1 {
			single++
		}
	}
	if single > 1 {
		s.period = shortest
		s.kept = 0
	}
}

// settle counts the unsettled steps, the last of which is on the grid.
func (s *schedule) settle(miss func(gap)) {
	for _, st := range s.unsettled {
		if st.periods(s.period) > 0 {
			s.onGrid++
			s.kept++
		}
	}
	if s.kept > s.mainFor {
		s.main = s.period
		s.mainFor = s.kept
	}
	for _, st := range s.unsettled {
		s.follows = s.follows || st.periods(s.period) > 0
		if s.follows && st.length() > s.period+1 && s.holds() {
			miss(st.missed(s.period))
		}
	}
	s.unsettled = s.unsettled[:0]
}

// dropOldest makes room. A loop that has overrun in every cycle since it left its grid is still missing deadlines.
func (s *schedule) dropOldest(miss func(gap)) {
	for _, st := range s.unsettled {
		s.follows = s.follows && st.missed(s.period).count > 0
	}
	if s.follows {
		miss(s.unsettled[0].missed(s.period))
	}
	s.unsettled = append(s.unsettled[:0], s.unsettled[1:]...)
}

// holds reports whether most of the thread's deadlines lie on a grid. A few can do so by chance.
func (s *schedule) holds() bool { return s.onGrid > 0 && 2*s.onGrid >= s.steps }

// interrupt makes the next cycle follow none.
func (s *schedule) interrupt() {
	s.last = cycle{}
	s.recent = [learnFrom]step{}
	s.unsettled = s.unsettled[:0]
	s.follows = false
}
