package watch

const (
	// leastVotes is how many cycles must show a habit.
	leastVotes = 8
	// A fixed sleep varies by less than this, in ns, as the call takes time to reach the kernel.
	sleepNoise = 20_000
)

// A habit tells a loop that sleeps for a fixed time, and so drifts, from one that sleeps until a deadline, however it asks the kernel.
//
// When a cycle is later or longer than the one before, the first kind keeps the length of its sleep, and its deadlines move.
// The second keeps the distance between its deadlines, and its sleep changes.
type habit struct {
	last        cycle
	sleep, step int64 // of that

	cycles              int64
	keptSleep, keptStep int64 // those that did so
	sleeps, lags        int64 // the sums over all: of the sleep, and of all else from one deadline to the next
}

// add takes each sleep in turn.
func (h *habit) add(c cycle) {
	previous := h.last
	h.last = c
	if previous == (cycle{}) {
		return
	}
	sleep, step := c.due-c.asked, c.due-previous.due
	sleepChange, stepChange := distance(sleep, h.sleep), distance(step, h.step)
	switch {
	case sleep <= 0 || step <= sleep:
	case 2*sleepChange < stepChange && sleepChange < sleepNoise:
		h.keptSleep++
	case 2*stepChange < sleepChange:
		h.keptStep++
	}
	h.cycles++
	h.sleeps += sleep
	h.lags += step - sleep
	h.sleep = sleep
	h.step = step
}

// aims reports whether the loop sleeps until deadlines that are evenly spaced.
func (h *habit) aims() bool {
	return h.keptStep >= leastVotes && 3*h.keptStep >= h.cycles && h.keptStep > 4*h.keptSleep
}

// drift returns the mean sleep and how much longer the mean cycle is, or zeros if the loop does not drift.
func (h *habit) drift() (sleep, lag int64) {
	if h.keptSleep < leastVotes || 3*h.keptSleep < 2*h.cycles {
		return 0, 0
	}
	return h.sleeps / h.cycles, h.lags / h.cycles
}
