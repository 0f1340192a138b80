package rt

import (
	"fmt"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/nosplit"
)

// A Time is a count of nanoseconds on a kernel clock.
type Time int64

// Now returns the current time on CLOCK_MONOTONIC, without entering the kernel.
func Now() Time { return Time(nosplit.Now()) }

// Add returns t+d. It saturates instead of overflowing.
func (t Time) Add(d time.Duration) Time { return Time(grid.Add(int64(t), int64(d))) }

// Sub returns t−u. It saturates instead of overflowing.
func (t Time) Sub(u Time) time.Duration { return time.Duration(grid.Sub(int64(t), int64(u))) }

// A Clock is one of the kernel's clocks.
type Clock int

// The clocks that a thread can sleep on.
const (
	Monotonic Clock = iota // CLOCK_MONOTONIC: it is never stepped, and stands still during suspend
	Boot                   // CLOCK_BOOTTIME: like Monotonic, but it also counts the time in suspend
	Realtime               // CLOCK_REALTIME: UTC since 1970; it can be stepped
	TAI                    // CLOCK_TAI: Realtime plus the leap seconds that the kernel was told of
)

func (c Clock) String() string {
	if c < Monotonic || c > TAI {
		return fmt.Sprintf("Clock(%d)", int(c))
	}
	return [...]string{"monotonic", "boot", "realtime", "tai"}[c]
}
