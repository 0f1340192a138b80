package result

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/takt/takt/internal/units"
)

// Unknown is the value of a figure that was not measured, and null in JSON. It is the largest int64. So a comparison with a
// limit fails if it forgets to check for Unknown, and the max of several figures is Unknown if any of them is.
const Unknown = math.MaxInt64

// Nanos is a duration in nanoseconds, or [Unknown].
type Nanos int64

// A Count is a whole number, or [Unknown].
type Count int64

// A figure is a Nanos or a Count.
type figure interface {
	Nanos | Count
	Known() bool
}

// Known reports whether n was measured.
func (n Nanos) Known() bool { return n != Unknown }

// Known reports whether c was measured.
func (c Count) Known() bool { return c != Unknown }

// Positive reports whether n is known, and above zero.
func (n Nanos) Positive() bool { return n.OrZero() > 0 }

// Positive reports whether c is known, and above zero.
func (c Count) Positive() bool { return c.OrZero() > 0 }

// OrZero returns n, or 0 if it is unknown. It is for a lower bound, never for a verdict.
func (n Nanos) OrZero() Nanos { return Nanos(Count(n).OrZero()) }

// OrZero returns c, or 0 if it is unknown. It is for a lower bound, never for a verdict.
func (c Count) OrZero() Count {
	if !c.Known() {
		return 0
	}
	return c
}

// Plus returns the sum, which is unknown if either count is.
func (c Count) Plus(other Count) Count {
	if !c.Known() || !other.Known() {
		return Unknown
	}
	return c + other
}

// Duration returns n as a time.Duration.
func (n Nanos) Duration() time.Duration { return time.Duration(n) }

// String returns n with its unit, rounded up to three digits, or "unknown".
func (n Nanos) String() string {
	if !n.Known() {
		return "unknown"
	}
	return units.Short(n.Duration())
}

// String returns c with its digits grouped in threes, or "unknown".
func (c Count) String() string {
	if !c.Known() {
		return "unknown"
	}
	return units.Grouped(int64(c))
}

// MarshalJSON implements [encoding/json.Marshaler].
func (n Nanos) MarshalJSON() ([]byte, error) { return Count(n).MarshalJSON() }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (n *Nanos) UnmarshalJSON(b []byte) error { return (*Count)(n).UnmarshalJSON(b) }

// MarshalJSON implements [encoding/json.Marshaler].
func (c Count) MarshalJSON() ([]byte, error) {
	if !c.Known() {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, int64(c), 10), nil
}

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (c *Count) UnmarshalJSON(b []byte) error {
	if string(b) == "null" {
		*c = Unknown
		return nil
	}
	n, err := strconv.ParseInt(string(b), 10, 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a whole number", b)
	}
	*c = Count(n)
	return nil
}

// UnknownIfNegative returns Unknown if value is negative, and otherwise value. Use it where a negative number means "could not
// be read".
func UnknownIfNegative[T figure](value T) T {
	if value < 0 {
		return Unknown
	}
	return value
}
