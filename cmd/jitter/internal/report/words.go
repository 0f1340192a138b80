package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
)

// figure writes a figure for a table.
func figure[T jitter.Nanos | jitter.Count](v T) string {
	if v == jitter.Unknown {
		return "-"
	}
	return fmt.Sprint(v)
}

// MissedShare writes the share of a thread's deadlines that it missed.
func MissedShare(t *jitter.Thread) string {
	if t.Missed == jitter.Unknown {
		return "-"
	}
	return Percent(float64(t.Missed), float64(t.Deadlines()))
}

// length writes how long a run was, rounded down.
func length(n jitter.Nanos) string {
	if n == jitter.Unknown {
		return "an unknown time"
	}
	step := time.Duration(1)
	for step < time.Second && n.Duration() >= 1000*step {
		step *= 10
	}
	return units.Exact(n.Duration().Truncate(step))
}

// title says what was measured, and where.
func title(r *jitter.Result) string {
	s := "A run of " + length(r.Duration)
	if r.Duration == jitter.Unknown {
		s = "A run of unknown length"
	}
	if period := r.Obtained["period"]; period != "" {
		s = fmt.Sprintf("Period %s for %s", period, length(r.Duration))
	}
	if host := r.Machine["host"]; host != "" {
		s += fmt.Sprintf(" on %s, Linux %s", host, r.Machine["kernel"])
	}
	return s
}

// obtained says what the kernel really gave the run.
func obtained(r *jitter.Result) string {
	var parts []string
	for _, key := range []string{"method", "policy", "priority", "slack", "slice", "spin", "work", "cstates", "exit-latency", "memory", "load", "load-cpus", "profile"} {
		value := r.Obtained[key]
		if value == "0s" {
			value = "0"
		}
		if value != "" && (key != "priority" || value != "0") && value != string(jitter.Absolute) {
			parts = append(parts, key+"="+value)
		}
	}
	return strings.Join(parts, " ")
}

func labels(r *jitter.Result) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		parts = append(parts, key+"="+r.Labels[key])
	}
	return strings.Join(parts, " ")
}

// remarks returns what a reader must know to trust the figures.
func remarks(r *jitter.Result) []string {
	notes := append([]string(nil), r.Notes...)
	if r.Obtained["cstates"] == string(jitter.Hold) {
		notes = append(notes, "This run held /dev/cpu_dma_latency; a program that does not may wake later.")
	}
	if s := idleRemark(r); s != "" {
		notes = append(notes, s)
	}
	if r.Obtained["load"] == "" && r.Obtained["cstates"] != "" {
		notes = append(notes, "There was no --load. An idle run proves little: most spikes come under load.")
	}
	var rests, dropped jitter.Count
	for _, t := range r.Threads {
		rests, dropped = rests+known(t.Rests), dropped+known(t.Dropped)
	}
	if rests > 0 {
		notes = append(notes, fmt.Sprintf("These settings left a real-time thread almost no sleep, so it was made to rest for 1ms, %v times. The figures include those rests.", rests))
	}
	if dropped > 0 {
		notes = append(notes, fmt.Sprintf("%v samples were dropped before the collector got to them. Counts and maxima include them; percentiles do not.", dropped))
	}
	return notes
}

func known(c jitter.Count) jitter.Count {
	if c == jitter.Unknown {
		return 0
	}
	return c
}

// rarity says what a run this long can have missed. An event that did not occur
// in n trials has, with 95% confidence, a chance below 3/n.
func rarity(r *jitter.Result) string {
	cycles := jitter.Count(jitter.Unknown)
	for _, t := range r.Threads {
		cycles = min(cycles, t.Cycles)
	}
	if cycles == jitter.Unknown || cycles < 6 {
		return "The run is too short to say anything of rare events."
	}
	s := fmt.Sprintf("Events rarer than 1 in %v cycles", cycles/3)
	if r.Duration != jitter.Unknown {
		s += fmt.Sprintf(" (once in %s)", length(r.Duration/3))
	}
	return s + " may have gone unseen."
}

// A finding is one line of a verdict.
type finding struct {
	Verdict jitter.Verdict
	Text    string
}

// findings returns the reasons for the verdict.
func findings(r *jitter.Result) (list []finding) {
	for _, j := range r.Limits {
		list = append(list, finding{j.Verdict, j.String()})
	}
	if r.Ending != jitter.Complete {
		list = append(list, finding{jitter.Incomplete, ending(r)})
	}
	for _, t := range r.Threads {
		if t.Unfinished > 0 {
			text := fmt.Sprintf("the work for %v deadlines on %s did not finish, so their times are lower bounds", t.Unfinished, t.Name)
			return append(list, finding{jitter.Incomplete, text})
		}
		if t.Cycles == 0 {
			return append(list, finding{jitter.Incomplete, "no deadline fell within the run on " + t.Name})
		}
	}
	return list
}

// ending says why a run is not complete.
func ending(r *jitter.Result) string {
	switch r.Ending {
	case jitter.Running:
		return "the run had not ended after " + length(r.Duration)
	case jitter.Interrupted, jitter.Broke:
		return "the run was cut short after " + length(r.Duration)
	case jitter.Disturbed:
		return "the settings, CPU or load changed during the run; the notes say how"
	}
	return fmt.Sprintf("the run ended in a way that this jitter does not know: %.40q", r.Ending)
}
