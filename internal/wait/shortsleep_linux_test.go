package wait

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/testing/testenv"
)

func TestAShortSleepIsNeverEarlyAndRestoresTheSlack(t *testing.T) {
	const slack = 200_000
	runtime.LockOSThread() // for good, so that the thread ends with the test
	testenv.Check(t, unix.Prctl(unix.PR_SET_TIMERSLACK, slack, 0, 0, 0))
	for _, spin := range []int64{0, SpinAuto} {
		n := &ShortSleeper{Tail: NewTail(spin)}
		for _, length := range []int64{-1, 0, slack / 2, 5 * slack} {
			due := nosplit.Now() + length
			if !n.SleepUntil(due) || nosplit.Now() < due {
				t.Errorf("spin %d: a short sleep of %d ns was refused, or early", spin, length)
			}
		}
	}
	got := testenv.Must(unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0))
	if got != slack {
		t.Errorf("the slack is now %d ns", got)
	}
}

func TestConcurrentShortSleepsAreCapped(t *testing.T) {
	shortSleeps.Add(maxShortSleeps)
	defer shortSleeps.Add(-maxShortSleeps)
	if new(ShortSleeper).SleepUntil(nosplit.Now()) || shortSleeps.Load() != maxShortSleeps {
		t.Errorf("one more short sleep was allowed, or is still counted: there are %d", shortSleeps.Load())
	}
}
