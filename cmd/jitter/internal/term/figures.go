package term

import (
	"fmt"
	"time"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
)

// Blank is the text of a table cell whose value is unknown.
const Blank = "-"

// Figure formats v for a table, or returns Blank if v is unknown.
func Figure[T jitter.Nanos | jitter.Count](v T) string {
	if !jitter.Count(v).Known() {
		return Blank
	}
	return fmt.Sprint(v)
}

// Percent formats part/whole with two or three digits. It never rounds to 0% or 100%.
func Percent(part, whole float64) string {
	percent := 100 * part / whole
	switch {
	case whole <= 0:
		return Blank
	case part == 0 || percent >= 100:
		return fmt.Sprintf("%.0f%%", percent)
	case percent < 0.001:
		return "<0.001%"
	case percent < 10:
		return fmt.Sprintf("%.2g%%", percent)
	}
	return fmt.Sprintf("%.3g%%", min(percent, 99.9))
}

// Length formats the duration of a run, rounded down to three significant digits or, from 100 s on, to whole seconds.
func Length(n jitter.Nanos) string {
	if !n.Known() {
		return "an unknown time"
	}
	step := time.Nanosecond
	for step < time.Second && n.Duration() >= 1000*step {
		step *= 10
	}
	return units.Exact(n.Duration().Truncate(step))
}
