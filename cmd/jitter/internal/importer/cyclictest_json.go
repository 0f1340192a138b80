package importer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

// readCyclictestJSON reads the output of cyclictest --json. Any text after the JSON object is ignored.
func readCyclictestJSON(text []byte) (*jitter.Result, error) {
	var d rttests.Document
	text, err := decodeRTTests(text, "cyclictest", &d, &d.Header)
	switch {
	case otherRTTest.MatchString(d.Command):
		return nil, unreadable(otherRTTest.FindStringSubmatch(d.Command)[1])
	case err != nil:
		return nil, err
	case d.Count == 0 || d.Count > rttests.MaxThreads || len(d.Threads) != d.Count:
		return nil, fmt.Errorf("it has %d threads, and says that it has %d", len(d.Threads), d.Count)
	}
	columns := make([]column, d.Count)
	for i := range columns {
		columns[i], err = columnOf(d.Threads[int64(i)])
		if err != nil {
			return nil, fmt.Errorf("thread %d: %w", i, err)
		}
	}
	unit := microsecond
	if d.Nanoseconds != 0 {
		unit = nanosecond
	}
	r, err := convert(columns, unit)
	if err != nil {
		return nil, err
	}
	describeRun(r, d.Header, d.Ending)
	if len(r.Command) > 0 {
		options, plans := rttests.ReadSaved(r.Command, len(r.Threads))
		describeThreads(r, plans)
		inferEnding(r, options)
	}
	return doubtsAboutJSON(text, new(rttests.Document)).applyTo(r), nil
}

func columnOf(t rttests.JSONThread) (column, error) {
	average, err := t.Average.Float64()
	if err != nil || t.Cycles == nil || t.Min == nil || t.Max == nil {
		return column{}, errors.New("cycles, min, avg or max is missing")
	}
	c := column{min: *t.Min, average: average, max: *t.Max, dropped: t.Dropped, cpu: orAbsent(t.CPU), missed: orAbsent(t.Missed)}
	// The overflows are the cycles that are in no bucket.
	c.overflows = *t.Cycles
	for _, latency := range slices.Sorted(maps.Keys(t.Histogram)) {
		count := t.Histogram[latency]
		if count != 0 {
			c.cells = append(c.cells, cell{latency, count})
			c.overflows -= count
		}
	}
	if c.overflows > c.dropped && len(c.cells) > 0 && c.max <= c.cells[len(c.cells)-1].latency {
		return c, fmt.Errorf("some of its cycles are in no bucket, but its maximum of %d lies within the histogram", c.max)
	}
	return c, nil
}

func orAbsent(figure *int64) int64 {
	if figure == nil {
		return absent
	}
	return *figure
}

// describeThreads sets the policy, priority and period of each thread of r from plans, which has an entry for each thread. The
// first thread's settings also describe the run.
func describeThreads(r *jitter.Result, plans []rttests.Plan) {
	for i, plan := range plans {
		t := &r.Threads[i]
		t.Policy = plan.Policy
		t.Priority = jitter.Count(plan.Priority)
		t.Rate = ticker.Every(time.Duration(plan.Interval) * time.Microsecond)
	}
	r.Setup.Policy = plans[0].Policy
	r.Obtained["policy"] = string(plans[0].Policy)
	r.Obtained["priority"] = strconv.Itoa(plans[0].Priority)
	r.Obtained["period"] = r.Threads[0].Rate.String()
}

// inferEnding sets r.Ending if options, which are from the run's command line, show that the run ended early. It also refines
// r.Duration from the number of cycles, because the times in the file are in whole seconds.
func inferEnding(r *jitter.Result, options *rttests.Options) {
	var minDuration time.Duration
	var reachedLoops, reachedBreak bool
	breakAbove := time.Duration(options.BreakAt * options.Unit)
	for _, t := range r.Threads {
		periods := t.Cycles
		if t.Missed.Known() {
			periods = t.Deadlines()
		}
		minDuration = max(minDuration, t.Rate.Offset(int64(periods)))
		if options.Loops > 0 && int64(t.Cycles) >= options.Loops {
			reachedLoops = true
		}
		if breakAbove > 0 && t.Cycles > 0 && t.Wake.Max.Duration() > breakAbove {
			reachedBreak = true
		}
	}
	timed := r.Duration.Known()
	byClock := r.Duration.Duration()
	// cyclictest skips the periods that a stall covers. So the file's times are trusted if the cycles cover over half the duration.
	timeRanOut := options.Duration > 0 && timed && byClock >= options.Duration && minDuration > options.Duration/2
	switch {
	case reachedBreak:
		r.Ending = jitter.Broke
	case reachedLoops || r.Ending != jitter.Complete: // keep r.Ending as it is
	case timeRanOut:
		minDuration = options.Duration
	case options.Duration > 0 || options.Loops > 0:
		r.Ending = jitter.Interrupted
	}
	if timed {
		r.Duration = jitter.Nanos(min(max(minDuration, byClock-time.Second), byClock+time.Second))
	}
}
