package plot

import (
	"math"
	"strings"
	"testing"
	"time"
)

func labelsOf(a axis) string {
	var labels []string
	for _, t := range a.Ticks {
		labels = append(labels, t.Label)
	}
	return strings.Join(labels, " ")
}

func TestTicksAreRoundAndFew(t *testing.T) {
	for want, a := range map[string]axis{
		"1µs 2µs 5µs 10µs 20µs 50µs":     logAxis(1e3, 50e3, maxTicks, nanosLabel),
		"1µs 10µs 100µs 1ms 10ms":        logAxis(1e3, 1e7, maxTicks, nanosLabel),
		"1 1k 1M 1G":                     logAxis(0, 1e9, maxNarrowTicks, countLabel),
		"-1µs -500ns 0s 500ns 1µs 1.5µs": nanosAxis(-1200, 1900),
		"0s 2h 4h 6h 8h 10h 12h":         linearAxis(0, float64(12*time.Hour), timeSteps(), timeLabel),
		"0% 99% 99.99% 6 nines 8 nines":  linearAxis(0, 8, []float64{1, 2, 3}, ninesLabel),
	} {
		if labelsOf(a) != want {
			t.Errorf("the ticks are %q, want %q", labelsOf(a), want)
		}
	}
}

func TestEveryValueLiesOnTheAxis(t *testing.T) {
	for _, a := range []axis{logAxis(0, 0, maxTicks, nanosLabel), nanosAxis(5, 5), nanosAxis(1e18, 1e18)} {
		for _, v := range []float64{-1, 0, 5, 1e18, 9e18} {
			fraction := a.fraction(v)
			if math.IsNaN(fraction) || fraction < 0 || fraction > 1 {
				t.Errorf("%v lies at %v of the axis from %v to %v", v, fraction, a.lo, a.hi)
			}
		}
	}
}
