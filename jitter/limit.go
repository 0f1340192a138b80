package jitter

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/units"
)

// A Limit is a bound that a run must keep, on every thread. Make one with [ParseLimit].
type Limit struct {
	text       string
	of, figure string  // "wake" and "max"; of is empty for missed and duration
	percentile float64 // if figure is "p"
	bound      int64   // nanoseconds, a count or, for a share, parts per billion
	share      bool
}

// ParseLimit reads a limit, which is inclusive:
//
//	max=50us  mean=10us  p99.9=20us    on latency
//	wake.max=50us  finish.p99=20us     on wake, work or finish
//	missed=0  missed=0.1%              on missed deadlines
//	duration=12h                       the least length of the run
func ParseLimit(s string) (Limit, error) {
	key, value, ok := strings.Cut(s, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	l := Limit{text: key + "=" + value}
	err := errors.New("write it like max=50us, p99.9=20us, wake.max=30us, missed=0 or duration=12h")
	if ok && l.parseKey(key) {
		err = l.parseBound(value)
	}
	if err != nil {
		return Limit{}, fmt.Errorf("limit %.60q: %w", s, err)
	}
	return l, nil
}

func (l *Limit) parseKey(key string) bool {
	if l.figure = key; key == "missed" || key == "duration" {
		return true
	}
	l.of = "latency"
	if of, figure, _ := strings.Cut(key, "."); slices.Contains(Distributions, of) {
		l.of, l.figure = of, figure
	}
	if number, ok := strings.CutPrefix(l.figure, "p"); ok {
		parts, ok := billionths(number)
		l.figure, l.percentile = "p", float64(parts)/1e7
		return ok && parts > 0
	}
	return l.figure == "max" || l.figure == "mean"
}

// billionths reads a percentage, from 0 to 100, as parts per billion.
func billionths(s string) (int64, bool) {
	n, rest := units.Cut(s)
	if n == nil || rest != "" || n.Cmp(big.NewRat(100, 1)) > 0 {
		return 0, false
	}
	n.Mul(n, big.NewRat(1e7, 1))
	return n.Num().Int64(), n.IsInt()
}

func (l *Limit) parseBound(value string) error {
	if l.figure != "missed" {
		d, err := units.ParseDuration(value)
		l.bound = int64(d)
		return err
	}
	ok := false
	if value, l.share = strings.CutSuffix(value, "%"); l.share {
		l.bound, ok = billionths(value)
	} else if n, rest := units.Cut(value); n != nil && rest == "" && !strings.Contains(value, ".") {
		l.bound, ok = n.Num().Int64(), n.Num().IsInt64()
	}
	if !ok {
		return errors.New("missed takes a count or a share, such as 0 or 0.1%")
	}
	return nil
}

// String returns the limit as it was written.
func (l Limit) String() string { return l.text }

// Key returns what the limit is on, such as "latency.p99.9" or "missed".
func (l Limit) Key() string {
	if l.figure == "p" {
		return fmt.Sprintf("%s.p%v", l.of, l.percentile)
	}
	return strings.TrimPrefix(l.of+"."+l.figure, ".")
}

// Percentile returns the percentile that the limit is on: 100 for a maximum, and 0 for anything else.
func (l Limit) Percentile() float64 {
	if l.figure == "max" {
		return 100
	}
	return l.percentile
}

// Bound returns the distribution that the limit is on, such as "latency", and the
// duration that it allows. The name is empty for a limit on something else.
func (l Limit) Bound() (of string, d time.Duration) { return l.of, time.Duration(l.bound) }

// MarshalText implements [encoding.TextMarshaler].
func (l Limit) MarshalText() ([]byte, error) { return []byte(l.text), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *Limit) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLimit(string(text))
	return err
}

// Distributions are the names that [Thread.Distribution] knows.
var Distributions = []string{"latency", "wake", "work", "finish"}

// Distribution returns the distribution with that JSON key, or nil.
func (t *Thread) Distribution(name string) *Distribution {
	return map[string]*Distribution{"latency": &t.Latency, "wake": &t.Wake, "work": t.Work, "finish": t.Finish}[name]
}

// measure returns the figure of t that the limit is on, the most that it allows,
// and whether the figure rests on every sample.
func (l Limit) measure(t *Thread) (value, allowed int64, sure bool) {
	if l.figure == "missed" {
		if allowed = l.bound; l.share {
			allowed, _ = grid.MulDiv(int64(t.Deadlines()), l.bound, 1e9)
		}
		return int64(t.Missed), allowed, true
	}
	d := cmp.Or(t.Distribution(l.of), new(UnknownDistribution(0)))
	switch l.figure {
	case "max":
		return int64(d.Max), l.bound, true
	case "mean":
		return int64(d.Mean), l.bound, t.Dropped == 0
	}
	p := d.Percentile(l.percentile)
	if n := len(d.Histogram); p == Unknown && d.Overflows > 0 { // it has bounds, which may settle the matter
		if int64(d.Max) <= l.bound {
			p = d.Max
		} else if n > 0 && int64(d.Histogram[n-1].Low) >= l.bound {
			p = d.clamp(d.Histogram[n-1].High()) + max(d.Unit, 1)
		}
	}
	return int64(p), l.bound, t.Dropped == 0
}
