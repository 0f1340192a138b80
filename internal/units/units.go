// Package units parses and formats durations and exact decimal quantities.
package units

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// maxTextBytes is the length of the longest text that is parsed. Any real quantity is far shorter.
const maxTextBytes = 100

var unitLengths = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond,
	"ms": time.Millisecond, "s": time.Second, "sec": time.Second, "m": time.Minute, "min": time.Minute,
	"h": time.Hour, "d": 24 * time.Hour,
}

func inNumber(r rune) bool { return r == '.' || '0' <= r && r <= '9' }

// Cut returns the unsigned decimal number at the front of s, and the rest of s without surrounding space. n is nil if s does not
// start with a number, or is longer than maxTextBytes.
func Cut(s string) (n *big.Rat, rest string) {
	s = strings.TrimSpace(s)
	if len(s) > maxTextBytes {
		return nil, s
	}
	rest = strings.TrimLeftFunc(s, inNumber)
	n, ok := new(big.Rat).SetString(s[:len(s)-len(rest)])
	if !ok {
		return nil, s
	}
	return n, strings.TrimSpace(rest)
}

// parseNanoseconds parses a duration such as "50us", "1.5h" or "1d12h" as exact nanoseconds.
func parseNanoseconds(s string) (*big.Rat, error) {
	total := new(big.Rat)
	rest := s
	for {
		n, afterNumber := Cut(rest)
		if n == nil && strings.HasPrefix(afterNumber, "-") {
			return nil, fmt.Errorf("%.40q is negative", s)
		}
		if n == nil {
			return nil, fmt.Errorf("%.40q is not a duration; write it like 50us, 1.5ms, 10s, 12h or 2d", s)
		}
		rest = strings.TrimLeftFunc(afterNumber, func(r rune) bool { return !inNumber(r) })
		unit := strings.TrimSuffix(afterNumber, rest)
		length, known := unitLengths[strings.TrimSpace(unit)]
		bareNumber := unit == "" && total.Sign() == 0
		switch {
		case bareNumber && n.Sign() == 0 && rest == "": // zero needs no unit
			return total, nil
		case bareNumber:
			return nil, fmt.Errorf("%q has no unit; write it like %[2]sus, %[2]sms or %[2]ss", s, strings.TrimSpace(s))
		case !known:
			return nil, fmt.Errorf("%q has the unknown unit %q; use ns, us, ms, s, m, h or d", s, unit)
		}
		total.Add(total, n.Mul(n, big.NewRat(int64(length), 1)))
		if rest == "" {
			return total, nil
		}
	}
}

// ParseDuration parses a duration such as "50us", "1.5h" or "1d12h". It must be a whole number of nanoseconds.
func ParseDuration(s string) (time.Duration, error) {
	ns, err := parseNanoseconds(s)
	switch {
	case err != nil:
		return 0, err
	case !ns.IsInt():
		return 0, fmt.Errorf("%q is not a whole number of nanoseconds", s)
	case !ns.Num().IsInt64():
		return 0, fmt.Errorf("%q is longer than 292 years", s)
	}
	return time.Duration(ns.Num().Int64()), nil
}

// Per converts a rate to whole numbers: n events every ns nanoseconds. The rate is count events in the duration per, which is text
// such as "s" or "10ms".
func Per(count *big.Rat, per string) (n, ns int64, err error) {
	number, _ := Cut(per)
	if number == nil && !strings.HasPrefix(per, "-") {
		per = "1" + per
	}
	length, err := parseNanoseconds(per)
	if err != nil {
		return 0, 0, err
	}
	if count.Sign() == 0 || length.Sign() == 0 {
		return 0, 0, errors.New("it must be above zero")
	}
	// Keep the terms as they were written where they fit, and otherwise reduce them.
	num := new(big.Int).Mul(count.Num(), length.Denom())
	den := new(big.Int).Mul(length.Num(), count.Denom())
	if !num.IsInt64() || !den.IsInt64() {
		lowest := new(big.Rat).SetFrac(num, den)
		num, den = lowest.Num(), lowest.Denom()
	}
	if !num.IsInt64() || !den.IsInt64() {
		return 0, 0, errors.New("it is out of range, or has too many digits")
	}
	return num.Int64(), den.Int64(), nil
}

// Exact formats d without rounding. It is d.String without trailing zero minutes and seconds: "1h" instead of "1h0m0s".
func Exact(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// Short formats d with three significant digits, or in whole seconds from 1000 s on. It rounds away from zero, so that it never
// shows a latency as less than it was.
func Short(d time.Duration) string {
	if d < 0 {
		return "-" + Short(d.Abs())
	}
	if d >= 1000*time.Second {
		const maxDuration = 1 << 62 // 146 years, which leaves room to round up
		return Exact((min(d, maxDuration) + time.Second - 1).Truncate(time.Second))
	}
	step := time.Duration(1)
	for d > 1000*step {
		step *= 10
	}
	d = (d + step - 1) / step * step
	if d >= time.Minute {
		return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s"
	}
	return d.String()
}
