package importer

import (
	"errors"
	"fmt"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/jitter"
)

// readOslatJSON reads the output of oslat --json.
func readOslatJSON(text []byte) (*jitter.Result, error) {
	var d rttests.OslatDocument
	text, err := decodeRTTests(text, "oslat", &d, &d.Header)
	switch {
	case err != nil:
		return nil, err
	case d.Count == 0 || len(d.Threads) != d.Count || d.Count > rttests.MaxThreads:
		return nil, fmt.Errorf("oslat: it has %d threads, and says that it has %d", len(d.Threads), d.Count)
	}
	run, err := oslatRunOf(d)
	if err != nil {
		return nil, fmt.Errorf("oslat: %w", err)
	}
	r, err := run.result()
	if err != nil {
		return nil, fmt.Errorf("oslat: %w", err)
	}
	polled := r.Duration // keep this duration, as the header's times include oslat's pre-heat phase
	describeRun(r, d.Header, d.Ending)
	r.Duration = polled
	if d.Ending != "" {
		r.Notes = append(r.Notes, fmt.Sprintf("jitter oslat marked this run as incomplete: %.80q.", d.Ending))
	}
	doubts := doubtsAboutJSON(text, new(rttests.OslatDocument))
	checkCPUs(r, lastMatch(oslatCPUOption, d.Command)[1], &doubts)
	return doubts.applyTo(r), nil
}

func oslatRunOf(d rttests.OslatDocument) (*oslatRun, error) {
	run := &oslatRun{unit: oslatUnit(d), width: int64(microsecond)}
	var f numberParser
	var names []int64
	for i := range d.Count {
		t := d.Threads[int64(i)]
		length, err := t.Seconds.Float64()
		if t.CPU == nil || t.Min == nil || t.Max == nil || err != nil || !ascending(0, *t.Min, *t.Max, maxLatency) {
			return nil, errors.New("it is damaged: a core lacks its number, minimum, maximum or duration")
		}
		core := oslatCore{cpu: *t.CPU, min: *t.Min * run.unit, max: *t.Max * run.unit, seconds: length, counts: map[int64]int64{}}
		for text, count := range t.Histogram {
			name := f.micros(text)
			names = append(names, name)
			if count != 0 {
				core.counts[name] += count
			}
		}
		run.cores = append(run.cores, core)
	}
	if oslatWidthOption.MatchString(d.Command) {
		run.width = maxBucketWidth(names)
	}
	run.plannedSeconds = optionSeconds(oslatDurationOption, d.Command)
	run.rounding = run.roundingOf(d.Version)
	return run, f.err
}

// oslatUnit returns the unit of the threads' Min and Max in d, in nanoseconds.
func oslatUnit(d rttests.OslatDocument) int64 {
	for _, t := range d.Threads {
		for name := range t.Histogram {
			if strings.Contains(name, ".") {
				return int64(nanosecond)
			}
		}
	}
	return int64(microsecond)
}
