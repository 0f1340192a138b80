package watch

// leastVotes is how many cycles must show a habit.
const leastVotes = 8

// A habit tells a loop that sleeps for a fixed time, and so drifts, from one that sleeps until a deadline, however it asks the kernel.
//
// When a cycle is later or longer than the one before, the first kind keeps the length of its sleep, and its deadlines move.
// The second keeps the distance between its deadlines, and its sleep changes.
type habit struct {
	sleep, step int64 // of the last cycle

	cycles       int64
	keptSleep    int64 // those that did so
	sleeps, lags int64 // their sums: of the sleep, and of all else from one deadline to the next
}

func (h *habit) add(previous, c cycle) {
	if previous == (cycle{}) {
		return
	}
	sleep, step := c.due-c.asked, c.due-previous.due
	h.cycles++
	if sleep > 0 && step > sleep && 2*distance(sleep, h.sleep) < distance(step, h.step) {
		h.keptSleep++
	}
	h.sleeps += sleep
	h.lags += step - sleep
	h.sleep = sleep
	h.step = step
}

// drift returns the mean sleep and how much longer the mean cycle is, or zeros if the loop does not drift.
func (h *habit) drift() (sleep, lag int64) {
	if h.keptSleep < leastVotes || 2*h.keptSleep < h.cycles {
		return 0, 0
	}
	return h.sleeps / h.cycles, h.lags / h.cycles
}
