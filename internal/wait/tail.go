package wait

// SpinAuto, passed as the length of a [Tail], makes the length follow the measured wake latency.
const SpinAuto = -1

// All in nanoseconds.
const (
	// The estimate of the wake latency (how late a sleep ends) starts at initialWake, and stays between minWake and maxWake.
	initialWake = 40_000
	minWake     = 1_000
	maxWake     = 300_000 // a later wake-up is a stall, too long for any tail to make up for
	// sleepCost is the part of a sleep that the thread spends on the CPU, entering the kernel.
	sleepCost = 2_000
	// maxSurplus is the maximum extra sleep that is credited to later waits. It lets close deadlines share one tail.
	maxSurplus = 250_000
	// maxDeficit is the largest sleep deficit (see Tail.deficit) that a long time awake can cause.
	maxDeficit = 1_000_000
)

// A Tail decides how long before a deadline the sleep ends and the busy-wait begins. That final busy-wait is the tail of a wait.
//
// An automatic tail estimates the wake latency that one sleep in sixteen exceeds,
// and spins for 1.5 times that.
//
// It also makes sure that the thread sleeps enough, since the kernel throttles a
// real-time thread that sleeps less than a twentieth of the time. The thread must
// sleep for half of the time that it spins, plus an eighth of its other time awake.
// While it has slept less than that, the tail is shortened.
type Tail struct {
	fixedLength int64 // the length of a fixed tail, in ns
	wakeLatency int64 // the estimate of the wake latency, in ns; 0 for a fixed tail
	deficit     int64 // the sleep required minus the sleep taken, in ns; negative for a surplus
	updatedAt   int64 // when deficit was last updated; 0 before the first wait
}

// NewTail returns a tail that always lasts spin nanoseconds, or an automatic one if spin is SpinAuto.
func NewTail(spin int64) Tail {
	if spin == SpinAuto {
		return Tail{wakeLatency: initialWake}
	}
	return Tail{fixedLength: spin}
}

// Fixed reports whether the tail has a fixed length.
//
//go:nosplit
//go:norace
func (t *Tail) Fixed() bool { return t.wakeLatency == 0 }

// Target returns the time at which the sleep should end, for the deadline due. now is the current time.
// The result is now or earlier if there is no time to sleep.
//
//go:nosplit
//go:norace
func (t *Tail) Target(now, due int64) int64 {
	if t.Fixed() {
		return due - t.fixedLength
	}
	if t.updatedAt != 0 && now > t.updatedAt {
		t.deficit = min(t.deficit+(now-t.updatedAt)>>3, maxDeficit)
	}
	t.updatedAt = now
	target := max(due-t.wakeLatency-t.wakeLatency>>1, now)
	if t.deficit > 0 {
		target = max(target, now+t.deficit+sleepCost)
	}
	target = min(target, due)
	// Add 3/8 of the spin here. The next call adds 1/8 of all time awake, which makes a half.
	t.deficit += 3 * (due - target) >> 3
	return target
}

// Slept updates an automatic tail after a sleep that began at start, was due to end at target, and ended at woke.
//
//go:nosplit
//go:norace
func (t *Tail) Slept(start, target, woke int64) {
	if t.Fixed() {
		return
	}
	t.updatedAt = min(target, woke)
	t.deficit = max(t.deficit-max(t.updatedAt-start-sleepCost, 0), -maxSurplus)
	// The estimate rises by 1/16 or falls by 1/256, so it settles where about one wake-up in 16 is later.
	late := woke - target
	switch {
	case late > t.wakeLatency:
		t.wakeLatency = min(t.wakeLatency+t.wakeLatency>>4, maxWake)
	case late >= 0:
		t.wakeLatency = max(t.wakeLatency-t.wakeLatency>>8, minWake)
	}
}
