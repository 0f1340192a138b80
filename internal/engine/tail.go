package engine

// SpinAuto, as a tail's length, makes it follow the measured wake latency.
const SpinAuto = -1

const (
	firstTail = 30_000
	leastTail = 1_000
	mostTail  = 500_000 // wakes later than this are stalls, which no tail mends
	// sleepCost is the part of a sleep spent getting in, while still on the CPU.
	sleepCost = 2_000
	// mostCredit bounds the sleep banked, so that close deadlines share a tail,
	// and mostDebt the sleep owed after a long call.
	mostCredit = 250_000
	mostDebt   = 1_000_000
)

// A Tail decides how long before a deadline the sleep ends and spinning begins.
//
// An automatic tail settles where about one wake in forty overshoots it. It also
// asks for at least a fifth of the time as sleep, well clear of the twentieth
// below which the kernel throttles a real-time thread.
type Tail struct {
	length int64
	auto   bool
	debt   int64 // sleep owed
	since  int64 // when debt was last brought up to date
}

// NewTail returns a tail of a fixed length, or an automatic one for SpinAuto.
func NewTail(spin int64) Tail {
	if spin == SpinAuto {
		return Tail{length: firstTail, auto: true}
	}
	return Tail{length: spin}
}

// Target returns the time to sleep until. It is now or earlier if there is no
// time to sleep.
//
//go:nosplit
//go:norace
func (t *Tail) Target(now, due int64) int64 {
	target := due - t.length
	if t.auto {
		if t.since != 0 && now > t.since {
			t.debt = min(t.debt+(now-t.since)>>2, mostDebt)
		}
		t.since = now
		if t.debt > 0 {
			target = min(max(target, now+t.debt+sleepCost), due)
		}
	}
	return target
}

// Slept notes a sleep that began at from, was asked to end at asked, and ended at woke.
//
//go:nosplit
//go:norace
func (t *Tail) Slept(from, asked, woke int64) {
	if !t.auto {
		return
	}
	t.since = min(asked, woke)
	t.debt = max(t.debt-max(t.since-from-sleepCost, 0), -mostCredit)
	switch late := woke - asked; {
	case late > t.length:
		t.length = min(t.length+t.length>>3, mostTail)
	case late >= 0:
		t.length = max(t.length-t.length>>9-t.length>>10, leastTail)
	}
}
