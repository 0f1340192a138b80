package result

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/internal/units"
)

// A Limit is a bound that a run must keep, on every thread or on those of one name. Make one with [ParseLimit].
type Limit struct {
	text       string // the limit as it was written
	thread     string // the name of the threads that the limit applies to; empty for every thread
	figure     figureKind
	of         distributionName // the distribution that figure is taken from; empty for a count and for figureDuration
	percentile float64          // the percentile, from 0 to 100; set only for figurePercentile
	bound      int64            // nanoseconds, a count or, with isFraction, parts per billion
	isFraction bool             // bound is a fraction: of all deadlines for missed, and of all cycles for overruns
}

// A figureKind is the figure that a limit bounds, spelt as in the limit's text.
type figureKind string

const (
	figureMax        figureKind = "max"
	figureMean       figureKind = "mean"
	figurePercentile figureKind = "p"
	figureMissed     figureKind = "missed"
	figureOverruns   figureKind = "overruns"
	figureDuration   figureKind = "duration"
)

func (f figureKind) isCount() bool { return f == figureMissed || f == figureOverruns }

// ofHardware stands for the hardware gaps of a poll, which the limit hardware.max judges. They have a maximum, but no distribution.
const ofHardware distributionName = "hardware"

// Fractions and percentiles are kept in parts per billion, so that their arithmetic is exact.
const (
	billion             = 1e9
	billionthsInPercent = billion / 100
)

// ParseLimit reads a limit. Package jitter documents the syntax.
func ParseLimit(s string) (Limit, error) {
	thread, key, value, named := splitLimit(s)
	l := Limit{text: key + "=" + value, thread: thread}
	if named {
		l.text = thread + ":" + l.text
	}
	switch {
	case !strings.Contains(s, "=") || !l.parseKey(key):
		return Limit{}, fmt.Errorf("limit %.60q: write it like max=50us, p99.9=20us, wake.max=30us, missed=0, duration=12h or servo:max=200us", s)
	case named && thread == "":
		return Limit{}, fmt.Errorf("limit %.60q: the name of a thread is missing before the colon", s)
	case named && l.figure == figureDuration:
		return Limit{}, fmt.Errorf("limit %.60q: all threads have the duration of the run, so leave out the name", s)
	}
	if err := l.parseBound(value); err != nil {
		return Limit{}, fmt.Errorf("limit %.60q: %w", s, err)
	}
	return l, nil
}

// splitLimit divides "thread:key=value". It splits at the last "=" and the last ":" before that, since a thread's name may
// contain both. named reports whether s has a thread part.
func splitLimit(s string) (thread, key, value string, named bool) {
	key = s
	equals := strings.LastIndex(s, "=")
	if equals >= 0 {
		key, value = s[:equals], s[equals+1:]
	}
	colon := strings.LastIndex(key, ":")
	if colon >= 0 {
		thread, key = key[:colon], key[colon+1:]
	}
	return strings.TrimSpace(thread), strings.TrimSpace(key), strings.TrimSpace(value), colon >= 0
}

// parseKey sets the limit's figure from key, such as "wake.p99", and reports whether key is valid.
func (l *Limit) parseKey(key string) bool {
	l.figure = figureKind(key)
	if l.figure.isCount() || l.figure == figureDuration {
		return true
	}
	if key == "hardware.max" {
		l.of = ofHardware
		l.figure = figureMax
		return true
	}
	l.of = ofLatency
	prefix, rest, _ := strings.Cut(key, ".")
	if slices.Contains(distributionNames[:], distributionName(prefix)) {
		l.of = distributionName(prefix)
		l.figure = figureKind(rest)
	}
	if number, ok := strings.CutPrefix(string(l.figure), string(figurePercentile)); ok {
		parts, ok := billionths(number)
		l.figure = figurePercentile
		l.percentile = float64(parts) / billionthsInPercent
		return ok && parts > 0
	}
	return l.figure == figureMax || l.figure == figureMean
}

// parseBound sets the limit's bound from value, the text after the "=".
func (l *Limit) parseBound(value string) error {
	if !l.figure.isCount() {
		d, err := units.ParseDuration(value)
		l.bound = int64(d)
		return err
	}
	parse := wholeNumber
	value, l.isFraction = strings.CutSuffix(value, "%")
	if l.isFraction {
		parse = billionths
	}
	bound, ok := parse(value)
	if !ok {
		return fmt.Errorf("%s takes a count or a share, such as 0 or 0.1%%", l.figure)
	}
	l.bound = bound
	return nil
}

// billionths parses a percentage, from 0 to 100, into parts per billion. It reports whether s is valid.
func billionths(s string) (int64, bool) {
	n, rest := units.Cut(s)
	if n == nil || rest != "" || n.Cmp(big.NewRat(100, 1)) > 0 {
		return 0, false
	}
	n.Mul(n, big.NewRat(billionthsInPercent, 1))
	return n.Num().Int64(), n.IsInt()
}

// wholeNumber parses a count, and reports whether s is valid. It rejects a decimal point, since "1.000" may mean one or a thousand.
func wholeNumber(s string) (int64, bool) {
	n, rest := units.Cut(s)
	if n == nil || rest != "" || strings.Contains(s, ".") {
		return 0, false
	}
	return n.Num().Int64(), n.Num().IsInt64()
}

// String returns the limit as it was written.
func (l Limit) String() string { return l.text }

// Thread returns the name of the threads that the limit is for, or "" if it is for all.
func (l Limit) Thread() string { return l.thread }

// Key returns what the limit is on, such as "latency.p99.9", "missed" or "servo:latency.max".
func (l Limit) Key() string {
	if l.thread != "" {
		return l.thread + ":" + l.figureKey()
	}
	return l.figureKey()
}

func (l Limit) figureKey() string {
	switch {
	case l.of == "":
		return string(l.figure)
	case l.figure == figurePercentile:
		return fmt.Sprintf("%s.p%v", l.of, l.percentile)
	}
	return fmt.Sprintf("%s.%s", l.of, l.figure)
}

// Percentile returns the percentile that the limit is on: 100 for a maximum, and 0 for anything else.
func (l Limit) Percentile() float64 {
	if l.figure == figureMax {
		return 100
	}
	return l.percentile
}

// Bound returns the distribution that the limit is on, such as "latency", and the
// duration that it allows. The name is empty for a limit on something else.
func (l Limit) Bound() (of string, d time.Duration) { return string(l.of), time.Duration(l.bound) }

// MarshalText implements [encoding.TextMarshaler].
func (l Limit) MarshalText() ([]byte, error) { return []byte(l.text), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *Limit) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLimit(string(text))
	return err
}

// TightestMax returns the lowest bound among the limits that a single spike can break, or nil if there is none. Those are the
// limits on the maximum of latency and, if watched is set, also of wake, work or finish.
//
// If all such limits name a thread, and their lowest bound is above defaultThreshold, it returns nil too.
func TightestMax(limits []Limit, watched bool, defaultThreshold time.Duration) *time.Duration {
	var forAll, forOne []time.Duration
	for _, l := range limits {
		onSpikes := l.of == ofLatency || (watched && l.of != ofInterval)
		switch {
		case !onSpikes || l.figure != figureMax:
		case l.thread == "":
			forAll = append(forAll, time.Duration(l.bound))
		default:
			forOne = append(forOne, time.Duration(l.bound))
		}
	}
	if len(forAll) == 0 && (len(forOne) == 0 || slices.Min(forOne) > defaultThreshold) {
		return nil
	}
	return new(slices.Min(append(forAll, forOne...)))
}

// CheckLimit returns an error if l is a limit on a figure that a planned run would not have. m is the run's method, s describes
// its samples, and works says whether its cycles have work.
func CheckLimit(l Limit, m Method, s Sampling, works bool) error {
	switch {
	case l == Limit{}:
		return errors.New("a limit is empty: make limits with ParseLimit")
	case s.Gaps && (l.figure == figureMissed || l.of == ofWake):
		return fmt.Errorf("method %s has no deadlines to miss and never wakes, so it takes no limit on missed or wake", m)
	case s.Deadlines == DeadlinesNone && l.figure == figureMissed:
		return fmt.Errorf("method %s has no deadlines to miss, so a limit on missed could not fail", m)
	case s.Deadlines == DeadlinesNone && l.figure == figureOverruns:
		return fmt.Errorf("method %s has no deadlines to overrun, so a limit on overruns could not fail", m)
	case !works && (l.of == ofWork || l.of == ofFinish || l.figure == figureOverruns):
		return errors.New("a limit on work, finish or overruns needs work to do in each cycle")
	case !s.Watched && l.of == ofInterval:
		return errors.New("a limit on interval is for jitter watch")
	case !s.Gaps && l.of == ofHardware:
		return errors.New("a limit on hardware needs method poll")
	}
	return nil
}
