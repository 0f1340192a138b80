package guest

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testenv"
)

// StepClock steps CLOCK_REALTIME, and with it CLOCK_TAI, by d. It steps them back when the test ends.
func StepClock(t testing.TB, d time.Duration) {
	t.Helper()
	Only(t)
	testenv.Check(t, step(d))
	t.Cleanup(func() { testenv.Check(t, step(-d)) })
}

// step adds to the clock inside the kernel, so no time is lost between reading and setting it.
func step(d time.Duration) error {
	_, err := unix.Adjtimex(&unix.Timex{Modes: unix.ADJ_SETOFFSET, Time: unix.NsecToTimeval(d.Nanoseconds())})
	return err
}
