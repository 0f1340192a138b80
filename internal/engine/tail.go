package engine

// SpinAuto, as a tail's length, makes it follow the measured wake latency.
const SpinAuto = -1

const (
	firstWake = 40_000
	leastWake = 1_000
	mostWake  = 300_000 // wakes later than this are stalls, which no tail mends
	// sleepCost is the part of a sleep spent getting in, while still on the CPU.
	sleepCost = 2_000
	// mostCredit bounds the sleep banked, so that close deadlines share a tail,
	// and mostDebt the sleep owed after a long call.
	mostCredit = 250_000
	mostDebt   = 1_000_000
)

// A Tail decides how long before a deadline the sleep ends and spinning begins.
//
// An automatic tail is half as long again as the wake latency that one sleep in
// sixteen exceeds. It yields to a debt of sleep: an eighth of all time awake,
// well above the twentieth at which the kernel throttles a real-time thread, and
// half of the time spent in tails.
type Tail struct {
	fixed int64
	wake  int64 // the estimate; 0 for a fixed tail
	debt  int64
	since int64 // when debt was last brought up to date
}

// NewTail returns a tail of a fixed length, or an automatic one for SpinAuto.
func NewTail(spin int64) Tail {
	if spin == SpinAuto {
		return Tail{wake: firstWake}
	}
	return Tail{fixed: spin}
}

// Target returns the time to sleep until. It is now or earlier if there is no
// time to sleep.
//
//go:nosplit
//go:norace
func (t *Tail) Target(now, due int64) int64 {
	if t.wake == 0 {
		return due - t.fixed
	}
	if t.since != 0 && now > t.since {
		t.debt = min(t.debt+(now-t.since)>>3, mostDebt)
	}
	t.since = now
	target := max(due-t.wake-t.wake>>1, now)
	if t.debt > 0 {
		target = max(target, now+t.debt+sleepCost)
	}
	target = min(target, due)
	t.debt += 3 * (due - target) >> 3
	return target
}

// Slept notes a sleep that began at from, was asked to end at asked, and ended at woke.
//
//go:nosplit
//go:norace
func (t *Tail) Slept(from, asked, woke int64) {
	if t.wake == 0 {
		return
	}
	t.since = min(asked, woke)
	t.debt = max(t.debt-max(t.since-from-sleepCost, 0), -mostCredit)
	switch late := woke - asked; {
	case late > t.wake:
		t.wake = min(t.wake+t.wake>>4, mostWake)
	case late >= 0:
		t.wake = max(t.wake-t.wake>>8, leastWake)
	}
}
