package guest

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/testenv"
)

// StepClock steps CLOCK_REALTIME, and with it CLOCK_TAI, by d. It steps them back when the test ends.
func StepClock(t testing.TB, d time.Duration) {
	t.Helper()
	Only(t)
	testenv.Check(t, step(d))
	t.Cleanup(func() { testenv.Check(t, step(-d)) })
}

// step adds d to the clock inside the kernel, so no time is lost between reading and setting it.
func step(d time.Duration) error {
	_, err := unix.Adjtimex(&unix.Timex{Modes: unix.ADJ_SETOFFSET, Time: unix.NsecToTimeval(d.Nanoseconds())})
	return err
}

// SetTAIOffset sets the offset of CLOCK_TAI from CLOCK_REALTIME to seconds, until the test ends.
func SetTAIOffset(t testing.TB, seconds int) {
	t.Helper()
	Only(t)
	testenv.Check(t, setTAIOffset(seconds))
	t.Cleanup(func() { testenv.Check(t, setTAIOffset(0)) })
}

func setTAIOffset(seconds int) error {
	request := unix.Timex{Modes: unix.ADJ_TAI}
	assign(&request.Constant, seconds)
	_, err := unix.Adjtimex(&request)
	return err
}

// assign sets a C long, whose size depends on the platform.
func assign[Long int32 | int64](field *Long, value int) { *field = Long(value) }
